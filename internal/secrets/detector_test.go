package secrets_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/controlplane/secretrules"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	awsID     = "AKIA" + "IOSFODNN7EXAMPLE"
	awsSecret = "wJalrXUtnFEMI/K7MDENG" + "/bPxRfiCYEXAMPLEKEY"
	random40  = "q7Zk2LmX9vB4nR8tY1cW" + "5eH3jD6sF0gA2uP7iK4o"
	github    = "ghp" + "_q7Zk2LmX9vB4nR8tY1cW5eH3jD6sF0gA2uP7"
	jwt       = "eyJ" + "hbGciOiJIUzI1NiJ9.eyJ" + "zdWIiOiIxMjM0NSJ9." + random40
	keyBegin  = "-----BEGIN RSA PRIVATE" + " KEY-----"
	keyEnd    = "-----END RSA PRIVATE" + " KEY-----"
	keyLine   = "MIIEowIBAAKCAQEA" + random40 + "+/x3Tb9Q"
	keyBody   = keyLine + "\n" + keyLine + "\nb3Fz1A=="
)

func newDetector(t testing.TB, policy *pb.SecretPolicy) *secrets.Detector {
	t.Helper()
	detector, err := secrets.New(secretrules.BuiltIn(), policy)
	if err != nil {
		t.Fatal(err)
	}
	return detector
}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// wide is ASCII text in UTF-16.
func wide(text string) string { return strings.Join(strings.Split(text, ""), "\x00") + "\x00" }

// Each text has its secrets between « and ».
var marked = map[string][]string{
	"aws-access-token": {
		"«" + awsID + "»", "id=«" + awsID + "»&x=1", "(«" + awsID + "», «" + awsID + "»)", "xxxx«" + awsID + "»xxxx",
		`API_KEY="«` + awsID + `»"`, "data:text/plain;base64,«" + awsID + "»", "data:image/png;base64,«" + awsID + "»",
	},
	"aws-secret-access-key": {"aws_secret_access_key = «" + awsSecret + "»", `{"SecretAccessKey": "«` + random40 + `»"}`},
	"github-pat":            {"https://«" + github + "»@github.com/a/b", "Authorization: Bearer «" + github + "»"},
	"openai-api-key":        {"«sk-" + random40 + "12345678»", `a\n«sk-` + "proj-" + random40 + `»\n`, "\x1b[32m«sk-" + random40 + "»\x1b[0m"},
	"anthropic-api-key":     {"x%20«sk-" + "ant-api03-" + random40 + "»"},
	"slack-bot-token":       {"«xox" + "b-1234567890-9876543210-" + random40[:24] + "»"},
	"stripe-access-token":   {"<td>«sk_" + "live_" + random40[:24] + "»</td>"},
	"gcp-api-key":           {"https://maps.example/api?key=«AI" + "za" + random40[:35] + "»&v=3"},
	"jwt":                   {"Cookie: session=«" + jwt + "»; Path=/"},
	"bearer-token": {
		"curl -H 'Authorization: Bearer «" + random40 + "»' x", "use Bearer «" + random40 + "».", `{"Authorization": "token «abc123def456»"}`,
		"authorization: «" + random40 + "»",
	},
	"basic-auth": {"Authorization: Basic «YWxhZGRpbjpvcGVuc2VzYW1l»\r\n", "curl -s \\\n -u admin:«hunter2» https://x", "curl --user 'a:«b c 1»' x"},
	"cookie": {
		"Cookie: theme=dark; sessionid=«" + random40 + "»; _ga=GA1.2.1Ab3456789.17Cd000000; b=«" + random40[:20] + "==»\r\n",
		"Set-Cookie: PHPSESSID=«9f86d081884c7d659a2feaa0c55ad015»; Path=/" + random40 + "; HttpOnly", "SESSION_COOKIE=«" + random40 + "=»",
		`{\"cookie\":\"sid=«s%3A` + random40 + `»\"}`, `curl --cookie 'a="«` + random40 + `»"; b=«` + random40 + `»' x`,
	},
	"connection-string-password": {
		"postgres://postgres:«postgres»@localhost:5432/postgres", "redis://:«s3cr3t»@cache", "mongodb+srv://a%40b:«p@ss/w0rd»@c.example/db?x=a@b",
		`"amqp:\/\/guest:«guest»@mq"`, "root:«hunter2»@tcp(db:3306)/app",
	},
	"password": {
		"DB_PASSWORD=«postgres»\r\nDB_USER=postgres\r\n", "\uFEFFPASSWORD=«postgres»", "export PGPASSWORD='«x y 1»'", "DB_PASS=«Tr0ub4dor&3»  # old",
		"PGPASSWORD=«hunter2» psql", "SMTP_PASSWORD=«ab\"c1d»\n", "db:\n  password: «postgres»\n  user: x", "  - POSTGRES_PASSWORD=«secret»",
		"password: «S3cr3t.Pass!»", "password: «wIMwnLTzszJJ»", "password: «*Pl$*NQ4HqGJ7H»", "password: '«it''s-1»'", "password: >-\n  «hunter2»\n", "[client]\npassword = «postgres»\n",
		" password = «postgres»\n+a = b", "spring.datasource.password=«postgres»", `{"password":"«a\"b\\1»","x":"y"}`, `{"passphrase": "«correct horse battery staple»"}`,
		`{"a": 1, "password": «83920175», "b": {"db_pass":«4821»}}`, `{\"password\":«83920175»,\"a\":1}`,
		`"{\"password\":\"«hunter2»\",\"a\":1}"`, `{\\\"password\\\": \\\"«hunter2»\\\"}`, `A=1\nPASSWORD=«hunter2»\nB=2`,
		"run --password «hunter2» --user x", "run --password=«letmein» x", `["--password", "«hunter2»"]`, "mysql -u root -p«hunter2» app",
		"sshpass -p «hunter2» ssh -p 2222 x", "Server=db;Password=«letmein»;Encrypt=true", "https://x.example/?user=a&password=«letmein»&b=1",
		"<password>«letmein»</password>", `<add key="Password" value="«hunter2»"/>`, "- name: DB_PASSWORD\n  value: «hunter2»",
		"CREATE USER a WITH PASSWORD '«letmein»';", "machine x login a password «letmein»", "ENV DB_PASSWORD «hunter2»", "the password is «hunter2» now",
		`password := "«hunter2»"`, `password: str = "«hunter2»"`, `'password' => '«hunter2»',`, `config["password"] = "«hunter2»"`,
		`os.Setenv("DB_PASSWORD", "«hunter2»")`, "    12\tDB_PASSWORD=«postgres»", "PASSWORD=«пароль123»",
		`PASSWORD="«p\"a$$ w0rd&x»"`, `DB_PASSWORD="«Correct Horse of Troy»"`, "DB_PASSWORD=«Xy(9$kq]2»", "DB_PASSWORD = «s3cretPw»\n",
		"SMTP_PASSWORD=«qwhd kzpe mvtr xbna»\nA=1", "PASSWORD=«hunter2»\x00HOME=/root\x00",
		wide("PASSWORD=") + "«" + wide("hunter") + "2»\x00" + wide("\r\nDB_PASS=") + "«" + wide("hunter") + "3»",
	},
	"generic-api-key": {
		`{"api_key": "«abc123»"}`, "X-Api-Key: «" + random40 + "»", "apiKey: '«" + random40 + "»',", "JWT_SECRET=«super-secret-phrase»",
		"SECRET_KEY_BASE=«" + random40 + "»", "TOKEN=«" + random40 + "»", "AccountName=a;AccountKey=«" + random40 + "==»;Suffix=x",
		"//registry.example/:_authToken=«" + random40 + "»", "BOT_TOKEN=«abc123def456»", "WEATHER_KEY=«" + random40 + "»", `token = "«` + random40 + `»`,
	},
	"private-key": {
		"before\n«" + keyBegin + "\n" + keyBody + "\n" + keyEnd + "»\nafter",
		`{"private_key": "«` + keyBegin + `\n` + keyLine + `\n` + keyEnd + `»\n"}`,
		"«" + keyBegin + "\r\nProc-Type: 4,ENCRYPTED\r\nDEK-Info: AES-128-CBC,00FF\r\n\r\n" + keyLine + "\r\n" + keyEnd + "»",
		"1\t«" + keyBegin + "\n2\t" + keyLine + "\n3\t" + keyEnd + "»",
		"«" + keyBegin + "\n" + keyLine + "\nMIIEow»", "«" + keyBegin + "\n" + keyBody + "»\n[cut short]",
		"tail:\n«" + keyBody + "\n" + keyEnd + "»\n",
		"Private-Lines: 2\n«" + keyLine + "\n" + keyLine + "»\nPrivate-MAC: 00",
	},
}

func TestFindsExactlyTheSecret(t *testing.T) {
	detector := newDetector(t, nil)
	for rule, texts := range marked {
		for _, want := range texts {
			text := strings.NewReplacer("«", "", "»", "").Replace(want)
			got, at := "", 0
			for _, m := range detector.Find([]byte(text)) {
				if got, at = got+text[at:m.Start]+"«"+text[m.Start:m.End]+"»", m.End; m.Rule != rule {
					t.Errorf("%q: rule %s, want %s", text, m.Rule, rule)
				}
			}
			if got += text[at:]; got != want {
				t.Errorf("got  %q\nwant %q", got, want)
			}
			if masked := detector.Mask(text); detector.Mask(masked) != masked {
				t.Errorf("%q is masked again, as %q", masked, detector.Mask(masked))
			}
		}
	}
}

var ordinary = []string{
	"TOKEN = load_token()", "DB_PASSWORD = password1", `ERR_PASSWORD = "The password is wrong."`,
	"TOKEN=$(cat token.txt)", "password = getpass.getpass()", "password = request.form['password']",
	"self.password = password", "connect(user=user, password=pw)", "    password = hashed", "Password: cfg.Password,", "password: string;",
	"  password: str", "  password: SecretStr", "{\n  user,\n  password: input\n}", "password: Option<String>,", "if password == other {",
	"const apiKey = process.env.API_KEY;", `api_key = os.environ["API_KEY"]`, `API_KEY = "OPENAI_API_KEY"`, "secret = b64decode(raw)",
	`    password = password.encode("utf-8")`, "password = pbkdf2(raw, salt)", "password: sha256(input),",
	`print("Password: ")`, `url = "password=" + password + "&user=" + user`, `fmt.Sprintf("postgres://%s:%s@%s", a, b, c)`,
	"PASSWORD=${DB_PASSWORD}", "password: {{ .Values.password }}", "token: ${{ secrets.GITHUB_TOKEN }}", "PASSWORD=\nUSER=postgres",
	"API_KEY=your-api-key-here", "api_key: <your key>", "PASSWORD=changeme", "password: ********", "OPENAI_API_KEY=sk-...",
	"ghp" + "_" + strings.Repeat("x", 36), "AKIA" + strings.Repeat("X", 16), "postgres://user:password@host/db",
	"Authorization: Bearer <token>", "Authorization: Bearer $TOKEN", "Authorization: Bearer YOUR_ACCESS_TOKEN", "the bearer of responsibilities",
	`"password": "Enter your password"`, `"password": "Mot de passe"`, `"password": "密码"`, "password: the word that the user chose",
	"Cookie: theme=dark; lang=en-GB", "cookie = parseCookieHeaderValue2(raw)", "cookie: req.headers.cookie,", `"cookie": "^0.7.1"`, "Cookie: a=",
	`{"password": 12, "max_password": true}`, "Set-Cookie: id=; Expires=Thu, 01 Jan 1970 00:00:00 GMT", `cookie: a="`,
	"PWD=/home/Ada1", "PASSWORD_FILE=/run/secrets/db", "password_min_length: 12", "has_password: maybe", "secret: tls-cert", "--- PASS: TestKey2",
	`"token": "string.quoted.double"`, `"max_tokens": 4096`, `"api_key": "configured"`, `"token_type": "Bearer"`, `"nextPageToken": "` + random40 + `"`,
	`"key": "` + random40 + `"`, "PUBLIC_KEY=" + random40, `"@octokit/auth-token": "^6.0.0"`, "task-management-dashboard-component",
	"commit 3f786850e387550fdab836ed7e6dc881de23001b fixes 550e8400-e29b-41d4-a716-446655440000",
	`"integrity": "sha512-` + base64.StdEncoding.EncodeToString(randomBytes(64)) + `"`,
	"http://localhost:3000/@scope/name", "git@github.com:a/b.git", "docker run -u 1000:1000 x", "mysql -u root -p app",
	`begin := "` + keyBegin + `"` + "\nfor line := range lines {\n}\n" + `end := "` + keyEnd + `"`, keyBegin + "\n...\n" + keyEnd,
	"-----BEGIN CERTIFICATE-----\n" + keyBody + "\n-----END CERTIFICATE-----",
	"data:image/png;base64,iVBORw0KGgo/" + awsID + "/AAAA",
	"PASSWORD=" + secrets.PlaceholderPrefix + "password_KEEP_AS_IS_" + "0123456789abcdef",
}

func TestLeavesOrdinaryTextAlone(t *testing.T) {
	detector := newDetector(t, nil)
	for _, text := range ordinary {
		if masked := detector.Mask(text); masked != text {
			t.Errorf("%q became %q", text, masked)
		}
	}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		if found := detector.FindEncoded(nil, encoding.AppendEncode(nil, randomBytes(4<<20))); found != nil {
			t.Errorf("random base64 holds %v", found)
		}
	}
}

func TestStrength(t *testing.T) {
	detector := newDetector(t, nil)
	for text, want := range map[string]bool{awsID: true, "PASSWORD=" + random40: true, "PASSWORD=postgres": false, "PASSWORD=administrator1": false} {
		if found := detector.Find([]byte(text)); len(found) != 1 || found[0].Strong != want {
			t.Errorf("%s: got %+v, want Strong %v", text, found, want)
		}
	}
}

func TestPolicyAddsAndExempts(t *testing.T) {
	detector := newDetector(t, &pb.SecretPolicy{
		Patterns: []*pb.SecretRule{
			{Id: "acme", Pattern: `(?i)\b(acme|corp)_[a-z]{6}\b`},
			{Id: "pin", Pattern: `PIN (?P<secret>\d{4})`},
			{Id: "serial", Pattern: `\d{3}[A-Z]{2}\d*`},
		},
		ExemptRules:  []string{"github-pat"},
		ExemptValues: []string{awsID},
	})
	for text, want := range map[string]string{
		"a CORP_abcdef b":           "a [REDACTED:acme] b",
		"PIN 1234, 555XY":           "PIN [REDACTED:pin], [REDACTED:serial]",
		"API_KEY=" + awsID:          "API_KEY=" + awsID,
		"GH_TOKEN=" + github:        "GH_TOKEN=" + github,
		"AKIA" + "Q7ZK2LMX5VB4NR3T": "[REDACTED:aws-access-token]",
	} {
		if got := detector.Mask(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	_, err := secrets.New(nil, &pb.SecretPolicy{Patterns: []*pb.SecretRule{{Id: "broken", Pattern: "("}}})
	if err == nil || !strings.Contains(err.Error(), "broken") {
		t.Errorf("a bad pattern gave %v", err)
	}
}

func TestFindsEverySecretOfALongList(t *testing.T) {
	detector := newDetector(t, nil)
	for _, format := range []string{"xox" + "b-1234567890-9876543210-" + random40 + "%d:", "&password=hunter%d", `"token":"` + random40 + `%d",`, "Authorization: Bearer " + random40 + "%d\n"} {
		var text []byte
		for i := range 500 {
			text = fmt.Appendf(text, format, i)
		}
		if found := detector.Find(text); len(found) != 500 {
			t.Errorf("%s: found %d of 500", format, len(found))
		}
	}
}

func TestLimits(t *testing.T) {
	detector := newDetector(t, nil)
	decoys := func(count int) []byte { return []byte(strings.Repeat("ghp"+"_/", count) + github + " " + github) }
	if found := detector.Find(decoys(secrets.MaxNearMisses - 1)); len(found) != 2 {
		t.Errorf("below the limit of near misses: %v", found)
	}
	if found := detector.Find(decoys(secrets.MaxNearMisses)); len(found) != 1 {
		t.Errorf("at the limit only the next word is searched: %v", found)
	}
	long := "TOKEN=" + strings.Repeat(random40, 1000)
	if found := detector.Find([]byte(long)); len(found) != 1 || found[0].End-found[0].Start != secrets.MaxValueBytes {
		t.Errorf("a value over the limit: %v", found)
	}
}

func FuzzFind(f *testing.F) {
	for _, texts := range marked {
		for _, text := range texts {
			f.Add("password", strings.NewReplacer("«", "", "»", "").Replace(text))
		}
	}
	detector := newDetector(f, nil)
	f.Fuzz(func(t *testing.T, name, text string) {
		// Every prefix, because a check that reads ahead must stop at the end of the text.
		for end := max(0, len(text)-64); end <= len(text); end++ {
			at := 0
			for _, m := range detector.FindEncoded([]byte(name), []byte(text[:end])) {
				if m.Start < at || m.End <= m.Start || m.End > end || m.Rule == "" {
					t.Fatalf("bad match %+v in %q", m, text[:end])
				}
				at = m.End
			}
		}
		detector.MaskCommand([]string{name, text})
	})
}
