package control

import (
	"context"
	"errors"
	"testing"

	"connectrpc.com/connect/v2"
)

func TestEveryErrorIsGivenWordsAndACode(t *testing.T) {
	for cause, want := range map[error]string{
		errors.New("the disk is full"):                    "unknown: the disk is full",
		connect.NewError(connect.CodeNotFound, "no such"): "not_found: no such",
	} {
		fail := func(context.Context, connect.Spec, connect.ServerStream) error { return cause }
		sent, ok := errors.AsType[*connect.Error](explainErrors(fail)(t.Context(), connect.Spec{}, nil))
		if !ok || sent.Error() != want {
			t.Errorf("%v is sent as %v", cause, sent)
		}
	}
}
