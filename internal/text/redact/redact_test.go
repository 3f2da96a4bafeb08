package redact

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/pannier/pannier/internal/testing/testtext"
)

// filler makes up the random part of a key, so that no scanner takes this file for a leak.
func filler(n int) string { return strings.Repeat("a1B2c3D4", n/8+1)[:n] }

// In these, «» marks what must be masked.
var secrets = []string{
	"using «AKIA" + strings.ToUpper(filler(16)) + "» now", "«ghp_" + filler(36) + "»", "-«github_pat_" + filler(82) + "».",
	"key «sk-ant-api03-" + filler(90) + "»", "«sk-" + filler(48) + "»", "«sk_live_" + filler(24) + "»", "«xoxb-1234-5678-" + filler(24) + "»",
	"«AIza" + filler(35) + "»", "«glpat-" + filler(20) + "»", "«npm_" + filler(36) + "»", "«eyJ" + filler(20) + ".eyJ" + filler(30) + "." + filler(43) + "»",
	"https://«hooks.slack.com/services/T000/B000/" + filler(24) + "»",

	"postgres://app:«hunter2»@db:5432/shop", "redis://:«p@ss:w0rd!»@cache", "https://«" + filler(40) + "»@example.com/a.git",
	"GET /a?id=7&access_token=«abc123»&page=2", "https://b.example.com/o?X-Amz-Date=1&X-Amz-Signature=«0f3a»",

	"> Authorization: Bearer «abc.def»", "curl -H 'authorization: Basic «dTpw»' https://example.com", "Proxy-Authorization: «opaque 77»",
	`{"Authorization": "token «abc»"}`, "Cookie: «sid=1; theme=dark»", "sent Bearer «abc123def456» to it", "X-Api-Key: «abc123»",
	"map[Authorization:«[Bearer abc123]]»", `{"Authorization":["Bearer «abc123def456»"]}`,

	"DB_PASSWORD=«hunter2»", "DB_PASSWORD=«correct horse, battery»", "+ export PGPASSWORD=«p,a;s&s(1» && psql", "error: DB_PASSWORD=«swordfish» was refused",
	"AWS_SECRET_ACCESS_KEY = «abc/def+1»", `declare -x STRIPE_KEY="«a b\"c»"`, "API_KEY_STAGING=«abc»", "CACHE_PASSWORD=«abc»", "run -e MYSQL_PWD='«a b»' db",
	"  password: «swordfish»", "connecting with password: «swordfish»", "got token: «9f8e7d» from it", "  clientSecret: «abc»",
	`{"user":"a","password":"«x\"y»","n":1}`, `{'api_key': '«abc»', 'n': 1}`, `env["DB_PASS"] = "«abc»"`, `:secret_key_base => "«abc»"`,
	"Server=db;User Id=sa;Password=«abc»;Encrypt=true", "-Dspring.datasource.password=«abc» -jar", "//registry/:_authToken=«abc»",
	"login --password «abc» --user me", "login --api-key=«abc»", "<password>«abc»</password>", `<db password="«abc»"/>`, "password2=«abc»",
	"- name: DB_PASSWORD\n  value: «abc»", `{"name": "API_TOKEN", "value": "«abc»"}`, "password: |\n  «abc»",
	"\x1b[36mtoken\x1b[0m=\x1b[1m«abc»\x1b[0m", "\x1b[1m«ghp_" + filler(36) + "»\x1b[0m",

	privateKey("\n", "RSA "), privateKey("\r\n2025-03-01T10:20:30.1234567Z ", "OPENSSH "), privateKey(" ", ""), privateKey("\n    ", "EC "),
	"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n«" + filler(64) + "»\nand it was cut short",
}

func privateKey(between, kind string) string {
	line := "«" + filler(62) + "+/»"
	return strings.Join([]string{"-----BEGIN " + kind + "PRIVATE KEY-----", line, line, "«c2hvcnQ=»", "-----END " + kind + "PRIVATE KEY-----"}, between)
}

var harmless = []string{
	"commit 3f786850e387550fdab836ed7e6dc881de23001b", "sha256:" + strings.Repeat("9f", 32), "id=123e4567-e89b-12d3-a456-426614174000",
	"integrity sha512-" + filler(86) + "==", "npm_config_registry_with_a_very_long_name=1", "hf_hub_download", "sk-learn-is-not-a-key-of-any-kind",
	"https://example.com:8080/a@b", "ssh://git@example.com/a.git", "https://example.com?to=a:b@c.org", "https://u:${TOKEN}@example.com",
	"PWD=/home/me", "DB_PASSWORD_FILE=/run/secrets/db", "max_tokens=100", `{"nextPageToken":"abc123","key":"a1","cache_key":"b2"}`, "PUBLIC_KEY=abc", "PublicKeyToken=b77a5c561934e089",
	"GH_TOKEN=[secure]", "token: ***", "TOKEN=$OTHER", "token: ${{ secrets.X }}", "DB_PASSWORD=", `"password": null,`, `"token": {"kind": 1}`, `"secret": ""`,
	"--- PASS: TestToken (0.00s)", "token.go:12: bad", "use crate::token::Kind;", "arn:aws:secretsmanager:eu:1:secret:db-1",
	"cannot get token: connection refused", "invalid token: expired", "SyntaxError: Unexpected token: }", "bad password: too short", "(using password: YES)",
	"if token == other {", "token := lexer.Next()", "password: string;", "self.token = self.next", "Bearer authentication failed", "login --password --user me",
	"login --password-stdin me", "-----BEGIN CERTIFICATE-----\n" + filler(64) + "\n-----END CERTIFICATE-----", `const header = "-----BEGIN PRIVATE KEY-----"`,
}

var marked = regexp.MustCompile("«[^»]*»")

func unmarked(text string) string { return strings.NewReplacer("«", "", "»", "").Replace(text) }

func TestSecretsAreMaskedAndAllElseSurvives(t *testing.T) {
	for _, text := range append(secrets, harmless...) {
		want := marked.ReplaceAllString(text, Mask)
		for _, around := range []string{"", "\nother\n"} {
			if got := Text(around + unmarked(text) + around); got != around+want+around {
				t.Errorf("got  %q\nwant %q", got, around+want+around)
			}
		}
		if again := Text(want); again != want {
			t.Errorf("masked twice: %q", again)
		}
	}
}

func TestSecretsWithinJSONStringsAreMasked(t *testing.T) {
	for _, text := range secrets {
		if strings.ContainsAny(text, "\x1b<") || strings.Contains(text, "\n  ") && !strings.Contains(text, "BEGIN") {
			continue
		}
		var encoded bytes.Buffer
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode([]string{"out\n" + unmarked(text) + "\n", unmarked(text)})
		var got []string
		if err := json.Unmarshal([]byte(Text(encoded.String())), &got); err != nil {
			t.Errorf("%v: %s", err, Text(encoded.String()))
		}
		for _, text := range got {
			if want := len(marked.FindAllString(text, -1)); strings.Count(text, Mask) < max(1, want) {
				t.Errorf("not masked: %q", text)
			}
		}
	}
}

func TestANumberInJSONBecomesAString(t *testing.T) {
	if got := Text(`{"password":1234,"n":"{\"token\": 5}"}`); got != `{"password":"[REDACTED]","n":"{\"token\": \"[REDACTED]\"}"}` {
		t.Error(got)
	}
}

func TestReaderMasksAcrossItsBlocks(t *testing.T) {
	all := unmarked(strings.Join(append(secrets, harmless...), "\n"))
	for shift := 0; shift < len(all); shift += 61 {
		for _, edge := range []int{blockBytes - lookahead, blockBytes} {
			text := strings.Repeat(" ", edge-shift-1) + "\n" + all + strings.Repeat(" ", lookahead)
			if got, err := io.ReadAll(NewReader(strings.NewReader(text))); err != nil || strings.TrimSpace(string(got)) != Text(all) {
				t.Fatalf("shifted by %d from %d: %v", shift, edge, err)
			}
		}
	}
}

func TestReaderPassesOnAnError(t *testing.T) {
	got, err := io.ReadAll(NewReader(io.MultiReader(strings.NewReader("token=abc1"), iotest.ErrReader(io.ErrUnexpectedEOF))))
	if string(got) != "token="+Mask || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("%q, %v", got, err)
	}
}

func checkAnyText(t interface{ Fatalf(string, ...any) }, text string) {
	got := Text(text)
	if strings.Count(got, "\n") != strings.Count(text, "\n") || !strings.Contains(got, Mask) && got != text {
		t.Fatalf("%q became %q", text, got)
	}
	for _, value := range []any{text, map[string]any{text: text, "token": []string{text}, "secret": text, text + " ": 1}} {
		if encoded, _ := json.Marshal(value); !json.Valid([]byte(Text(string(encoded)))) {
			t.Fatalf("%s became %s", encoded, Text(string(encoded)))
		}
	}
}

func TestLinesAndJSONStayWhole(t *testing.T) {
	parts := rapid.SampledFrom([]string{"password", "A_TOKEN", "Authorization", "--token ", "Bearer ", "value", "=", ":", ": ", " ", `"`, "'", `\`, "\n", ",", "a1", "é",
		"<", ">", "ab://", "@", "\x1b[0m", "-----BEGIN PRIVATE KEY-----", filler(64), "-----END"})
	rapid.Check(t, func(t *rapid.T) { checkAnyText(t, strings.Join(rapid.SliceOfN(parts, 0, 12).Draw(t, "parts"), "")) })
}

func FuzzText(f *testing.F) {
	for _, text := range secrets {
		f.Add(unmarked(text))
	}
	f.Fuzz(func(t *testing.T, text string) { checkAnyText(t, text) })
}

func BenchmarkReader(b *testing.B) {
	text := testtext.Log(8<<20, 1)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, _ = io.Copy(io.Discard, NewReader(bytes.NewReader(text)))
	}
}
