package authorize

import (
	"net/url"
	"strings"
	"testing"
)

// The addresses are only compared; none is looked up or dialled.
func TestAServerCannotNameANearerAddress(t *testing.T) {
	const public, private, local = "https://192.0.2.1/mcp", "https://10.0.0.1/mcp", "http://127.0.0.1:1/mcp"
	for _, c := range []struct {
		server, named string
		allowed       bool
	}{
		{public, "https://192.0.2.2", true},
		{public, "http://192.0.2.1", false},
		{public, "https://10.0.0.2", false},
		{public, "https://100.64.0.1", false},
		{public, "http://127.0.0.1:2", false},
		{public, "https://[::ffff:127.0.0.1]", false},
		{private, "https://10.0.0.2", true},
		{private, "https://[::1]", false},
		{local, "http://[::1]:2", true},
		{local, "https://192.0.2.2", true},
		{local, "https://169.254.0.1", false},
		{local, "file://127.0.0.1/page", false},
	} {
		n, err := newNetwork(t.Context(), c.server)
		if err != nil {
			t.Fatal(err)
		}
		named, _ := url.Parse(c.named)
		if err := n.check(t.Context(), named); (err == nil) != c.allowed {
			t.Errorf("%s naming %s gives %v", c.server, c.named, err)
		}
	}
	if _, err := newNetwork(t.Context(), "http://192.0.2.1/mcp"); err == nil || !strings.Contains(err.Error(), "plain http") {
		t.Errorf("a plain http server gives %v", err)
	}
}
