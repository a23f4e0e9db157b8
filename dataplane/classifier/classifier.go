// Package classifier asks an HTTP service for a second opinion on whether text
// is a prompt injection.
package classifier

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/agentgate-mcp/agentgate/internal/injection"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	defaultProvider  = "purplellama"
	defaultThreshold = 0.5
	defaultTimeout   = 2 * time.Second

	// MaxReplyBytes is the largest reply that is read.
	MaxReplyBytes = 1 << 20
)

// Client calls one classifier. It is safe for concurrent use.
type Client struct {
	url       string
	provider  string
	header    http.Header
	threshold float64
	timeout   time.Duration
	http      http.Client
}

// New checks config and fills in its defaults. It makes no connection. Its
// errors never repeat the URL or a header, which may hold credentials.
func New(config *pb.Classifier) (*Client, error) {
	address, err := url.Parse(config.GetUrl())
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("the classifier's URL must be an http or https address")
	}
	if threshold := config.GetThreshold(); !(threshold >= 0 && threshold <= 1) {
		return nil, fmt.Errorf("the classifier's threshold must be between 0 and 1, not %v", threshold)
	}
	header, err := parseHeaders(config.GetHeaders())
	if err != nil {
		return nil, err
	}
	return &Client{
		url:       address.String(),
		provider:  cmp.Or(config.GetProvider(), defaultProvider),
		header:    header,
		threshold: cmp.Or(config.GetThreshold(), defaultThreshold),
		timeout:   cmp.Or(time.Duration(config.GetTimeoutMs())*time.Millisecond, defaultTimeout),
		// A redirect would carry the text and the headers to an address that nobody chose.
		http: http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}, nil
}

// parseHeaders reads lines of the form "Name: value" or "Name=value".
func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for i, line := range lines {
		at := strings.IndexAny(line, ":=")
		name, value := strings.TrimSpace(line[:max(at, 0)]), strings.TrimSpace(line[at+1:])
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf(`the classifier's header %d is not of the form "Name: value"`, i+1)
		}
		header.Add(name, value)
	}
	if header.Get("Content-Type") == "" {
		header.Set("Content-Type", "application/json")
	}
	return header, nil
}

type request struct {
	Provider string `json:"provider"`
	Kind     string `json:"kind"`
	Text     string `json:"text"`
}

// Classify sends text, from which the caller has removed secrets, and returns
// within the timeout.
func (c *Client) Classify(ctx context.Context, source injection.Source, redactedText string) (Opinion, error) {
	kind := source
	if kind == injection.Description {
		kind = injection.ToolResult // services know three kinds: tool, resource and prompt
	}
	body, err := json.Marshal(request{c.provider, kind.String(), redactedText}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return Opinion{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("no answer within %v", c.timeout))
	defer cancel()
	answer, err := c.post(ctx, body)
	if err != nil {
		return Opinion{}, fmt.Errorf("classifier: %w", cmp.Or(context.Cause(ctx), err))
	}
	return c.interpret(answer)
}

func (c *Client) post(ctx context.Context, body []byte) ([]byte, error) {
	call, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return nil, withoutURL(err)
	}
	call.Header = c.header.Clone()
	response, err := c.http.Do(call)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("answered with HTTP status %d", response.StatusCode)
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, MaxReplyBytes+1))
	if len(answer) > MaxReplyBytes {
		return nil, fmt.Errorf("the reply is longer than %d bytes", MaxReplyBytes)
	}
	return answer, err
}

// withoutURL drops the address from an error, because its query may hold a key.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
