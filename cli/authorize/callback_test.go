package authorize

import (
	"strings"
	"testing"
	"testing/synctest"
)

func TestRedirectURLMustBeOnThisMachine(t *testing.T) {
	for _, redirect := range []string{"https://127.0.0.1:1/", "http://192.0.2.1:1/", "http://127.0.0.1/"} {
		if _, err := listen(redirect); err == nil || !strings.Contains(err.Error(), "on this machine") {
			t.Errorf("%s gives %v", redirect, err)
		}
	}
}

func TestBrowserThatNeverComesBack(t *testing.T) {
	c, err := listen("")
	if err != nil {
		t.Fatal(err)
	}
	_ = c.listener.Close() // the test's clock stands still while anything waits on the network
	synctest.Test(t, func(t *testing.T) {
		if _, err := c.await(t.Context(), "state", func() {}); err == nil || !strings.Contains(err.Error(), "within 10 minutes") {
			t.Errorf("got %v", err)
		}
	})
}
