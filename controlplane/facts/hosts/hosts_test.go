package hosts

import (
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	for want, addresses := range map[string][]string{
		"evil.test": {
			"evil.test:443", "evil.test.", "EVIL.test", "evil.test/x", "https://good.test@evil.test/", "https://a:b@c@evil.test:1?x", "//evil.test",
			"https:evil.test", `https:\\evil.test`, " https://ev\til.test\n", "https://%65vil.test/%zz", "https://ｅｖｉｌ。test", "view-source:https://evil.test",
			"git@evil.test:a/b", "mailto:a@evil.test", "jdbc:postgresql://evil.test/db", "https://evil.test#@good.test",
		},
		"127.0.0.1":           {"http://2130706433", "http://0x7f.1", "http://0177.0.0.1", "127.1:80", "http://[::ffff:127.0.0.1]", "http://１２７.0.0.1"},
		"::1":                 {"http://[0:0::1]:80/", "::1"},
		"xn--bcher-kva.test":  {"https://BÜCHER.test"},
		"good.test evil.test": {`https://good.test\@evil.test/`},
		"":                    {"about:blank", "data:text/plain,x", ""},
	} {
		for _, address := range addresses {
			if got := strings.Join(Find(address), " "); got != want {
				t.Errorf("%q: got %q, want %q", address, got, want)
			}
		}
	}
}

func TestIsLoopback(t *testing.T) {
	for host, want := range map[string]bool{
		"localhost": true, "app.localhost": true, "127.9.9.9": true, "::1": true,
		"localhost.evil.test": false, "127.0.0.1.evil.test": false, "evil.test/.localhost": false, "10.0.0.1": false,
	} {
		if IsLoopback(host) != want {
			t.Errorf("%s: want %v", host, want)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add(`https://a:b@0x7f.1.:80\@[::1%25x]/`)
	f.Fuzz(func(t *testing.T, address string) {
		for _, host := range Find(address) {
			if again := Canonical(host); Plausible(host) && again != host {
				t.Errorf("%q gives %q, and that gives %q", address, host, again)
			}
		}
	})
}
