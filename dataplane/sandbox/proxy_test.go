package sandbox

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

func mustParseHosts(t *testing.T, entries ...string) hostList {
	t.Helper()
	hosts, err := parseHosts(entries)
	if err != nil {
		t.Fatal(err)
	}
	return hosts
}

func TestHostsThatMayBeAskedFor(t *testing.T) {
	hosts := mustParseHosts(t, "API.example.com.", " *.cdn.example:443", "10.1.0.0/16:5432", "[fd00::1]:80", "fd00::2")
	for target, want := range map[string]bool{
		"api.example.com:1": true, "Api.Example.com.:443": true, "a.b.cdn.example:443": true,
		"10.1.2.3:5432": true, "[::ffff:10.1.2.3]:5432": true, "[fd00::1]:80": true, "[fd00::2]:9": true,
		"example.com:443": false, "api.example.com.other.example:443": false, "xapi.example.com:443": false, ":443": false,
		"cdn.example:443": false, "a.cdn.example:80": false, "a b.cdn.example:443": false, "10.1.2.3:22": false, "[fd00::1]:81": false,
	} {
		host, port, _ := net.SplitHostPort(target)
		if got := hosts.allows(host, netip.MustParseAddrPort("0.0.0.0:"+port).Port()); got != want {
			t.Errorf("%s: got %v", target, got)
		}
	}
	for _, bad := range []string{"", "a:0", "a:65536", "a:b", "a/b", "user@a", "bücher.example", "[a-z].example"} {
		if _, err := parseHosts([]string{bad}); err == nil {
			t.Errorf("%q was taken for a host", bad)
		}
	}
}

// This judges addresses as text, and connects to none.
func TestANameReachesOnlyPublicOrNamedAddresses(t *testing.T) {
	hosts := mustParseHosts(t, "*", "10.0.0.5")
	for address, want := range map[string]bool{
		"203.0.113.7": true, "2001:db8::1": true, "64:ff9b::cb00:7107": true, "10.0.0.5": true,
		"10.0.0.6": false, "127.0.0.1": false, "0.0.0.0": false, "::": false, "::1": false, "::ffff:127.0.0.1": false, "169.254.1.1": false,
		"192.168.0.1": false, "100.64.0.1": false, "fe80::1%eth0": false, "fd00::1": false, "64:ff9b::a00:1": false, "2002:a00:1::": false, "224.0.0.1": false,
	} {
		if got := hosts.reaches("localhost", netip.AddrPortFrom(netip.MustParseAddr(address), 80)); got != want {
			t.Errorf("%s: got %v", address, got)
		}
	}
}

func echo(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			_, _ = io.Copy(conn, conn)
		}()
	}
}

func loopback(t *testing.T) (listener *net.TCPListener, port string) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// ask sends bytes to a new proxy, and returns all that comes back and what it reported.
func ask(t *testing.T, allowed, request string) (answer, refused string) {
	listener, _ := loopback(t)
	reports := make(chan string, 1)
	go serveProxy(listener, mustParseHosts(t, allowed), func(host string) { reports <- host })
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, request)
	if strings.HasPrefix(request, "CONNECT") {
		_ = conn.(*net.TCPConn).CloseWrite()
	}
	content, _ := io.ReadAll(conn)
	if len(reports) > 0 {
		refused = <-reports
	}
	return string(content), refused
}

func TestTunnelCarriesEarlyBytesAndAHalfClose(t *testing.T) {
	far, port := loopback(t)
	go echo(far)
	payload := strings.Repeat("early", 2000)
	answer, refused := ask(t, "localhost:"+port, "CONNECT localhost:"+port+" HTTP/1.1\r\nHost: x\r\n\r\n"+payload)
	if answer != "HTTP/1.1 200 Connection established\r\n\r\n"+payload || refused != "" {
		t.Errorf("got %.80q, and %q was refused", answer, refused)
	}
}

func TestPlainRequestGoesWhereItsURLSays(t *testing.T) {
	far := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Host, r.RequestURI, r.Header["X-Forwarded-For"], r.Header["Accept-Encoding"])
	}))
	defer far.Close()
	answer, _ := ask(t, "127.0.0.1", "GET "+far.URL+"/a%2Fb?x;y HTTP/1.0\r\nHost: other.invalid\r\n\r\n")
	if !strings.HasSuffix(answer, far.Listener.Addr().String()+"/a%2Fb?x;y[] []") {
		t.Errorf("got %q", answer)
	}
}

func TestProxyRefusesAndReports(t *testing.T) {
	_, port := loopback(t)
	long := strings.Repeat("a", 1000) + ".invalid:443"
	for _, c := range []struct{ allowed, request, status, refused string }{
		{"a.invalid", "CONNECT b.invalid:443 HTTP/1.0\r\n\r\n", "403", "b.invalid:443"},
		{"a.invalid", "GET http://b.invalid/secret?x HTTP/1.0\r\nHost: a.invalid\r\n\r\n", "403", "b.invalid:80"},
		{"a.invalid", "CONNECT " + long + " HTTP/1.0\r\n\r\n", "403", long[len(long)-maxReportedHost:]},
		{"local*", "CONNECT localhost:" + port + " HTTP/1.0\r\n\r\n", "403", "localhost:" + port},
		{"*", "GET http://127.0.0.1:" + port + " HTTP/1.0\r\n\r\n", "403", "127.0.0.1:" + port},
		{"a.invalid", "GET / HTTP/1.0\r\nHost: a.invalid\r\n\r\n", "400", ""},
		{"a.invalid", "GET / HTTP/1.0\r\nX: " + strings.Repeat("a", maxProxyHeaderBytes+8<<10) + "\r\n\r\n", "431", ""},
	} {
		if answer, refused := ask(t, c.allowed, c.request); !strings.Contains(answer, " "+c.status+" ") || refused != c.refused {
			t.Errorf("%.60q: got %.60q and the report %q", c.request, answer, refused)
		}
	}
}

func TestConnectionsPastTheLimitAreClosed(t *testing.T) {
	listener, _ := loopback(t)
	go serveProxy(listener, nil, nil)
	answers := func() bool {
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: x\r\n\r\n")
		_, err = conn.Read(make([]byte, 1))
		return err == nil
	}
	for i := range maxProxyConnections + 1 {
		if got := answers(); got != (i < maxProxyConnections) {
			t.Fatalf("connection %d: answered is %v", i+1, got)
		}
	}
}
