package secrets

import (
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	for _, c := range []struct {
		before, value, after string
		kind                 Kind
	}{
		{"key ", "ghp_" + "0123456789abcdefghijABCDEFGHIJ012345", " end", Credential},
		{`{"a":"x\n`, "AKIA" + "IOSFODNN7EXAMPLE", `"}`, Credential},
		{"Authorization: Bearer ", "abc.def-123456789012345", "\n", Credential},
		{"", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln", "", Credential},
		{"DB_PASSWORD=", "s3cr3tpass", "\n", Credential},
		{`{"apiKey": "`, "plain words", `"}`, Credential},
		{`"{\"client_secret\":\"`, `abcd1234`, `\"}"`, Credential},
		{"postgres://app:", "hunter2", "@db/x", Credential},
		{"-----BEGIN RSA PRIVATE KEY-----", "\nMIIB\n", "-----END RSA PRIVATE KEY-----", Credential},
		{"pay ", "4111-1111-1111-1111", " 12/29", Card},
		{"", "378282246310005", "", Card},
		{"to ", "DE89370400440532013000", ".", BankAccount},
		{"IBAN: ", "GB82 WEST 1234 5698 7654 32", " BIC", BankAccount},
		{`{"token":"`, "abcdEFGHijklMNOPqrst", `"}`, Credential},
		{`{"cookie":"`, "sid=abc; theme=dark", `"}`, Credential},
		{`{"mobile":"`, "07700 900123", `"}`, Phone},
		{"**", "ana@mail.example", "**", Email},
		{"id ", "078-05-1120", "", NationalID},
		{"<", "a.b+c@mail.example", ">.", Email},
		{"call +", "1 (415) 555-0132", ".", Phone},
		{"call ", "415-555-0132", "", Phone},
		{`{"date_of_birth":"`, "1990-04-01", `"}`, Address},
	} {
		for offset := range 32 { // the searches skip, so where a value lies matters
			text := strings.Repeat(" ", offset) + c.before + c.value + c.after
			if found := Find(text); len(found) != 1 || found[0].Kind != c.kind || text[found[0].Start:found[0].End] != c.value {
				t.Errorf("%q: found %v, want the %s", text, found, c.kind)
			}
		}
	}
}

func TestOrdinaryTextHoldsNothing(t *testing.T) {
	for _, text := range []string{
		"token = lexer.next()", "password: required", `{"nextPageToken":"Zm9vYmFy12345","max_tokens":"1000000"}`,
		"api_key=${API_KEY}", "id 1234567890123456789 at 1700000000000", "4111111111111112", "2024-01-15 10:30:00 +0100",
		"support@shop.example", "logo@2x.png", "react@18.2.0", "@someone", "sk-learn-is-a-python-library",
		"550e8400-e29b-41d4-a716-446655440000", "0.4111111111111111", "1-800-555-0199",
		// What a shop shows to anyone.
		"Call us on +44 20 7946 0958, or (888) 555-0199", `{"fax":"+1 415 555 0132","phone":"+1 877 555 0199"}`,
		"returns@shop.example", `placeholder="you@example.com"`, "7+dev@users.noreply.code.example",
		`{"cart_token":"c1a9f0e27b6d4c3a","csrfToken":"Zm9vYmFy12345","cookie":"Chocolate chip","phone":"Pixel 15 Pro"}`,
		`{"mobile":"/img/hero-640.jpg","password":"Enter your password","billingAddress":"Billing address"}`,
		`{"token":"Ethereum","toToken":"0x6b175474e89094c44da98b954eedeac495271d0f"}`,
	} {
		if found := Find(text); len(found) > 0 {
			t.Errorf("%q: found %v", text, found)
		}
	}
}

func TestRedact(t *testing.T) {
	got := Redact(`{"user":"a@b.example","password":"abc","card":"4111111111111111","url":"https://x.test/?token=zzz&q=1"}`)
	want := `{"user":"a@b.example","password":"[redacted]","card":"[redacted]","url":"https://x.test/?token=[redacted]&q=1"}`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func FuzzFind(f *testing.F) {
	f.Add(`{"password":"a\"b"} x@y.zz +1 (415) 555-0132 \nsk-aaaaaaaaaaaaaaaaaaaa1 -----BEGIN PRIVATE KEY-----`)
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, m := range find(text, true) {
			if m.Start < end || m.End < m.Start || m.End > len(text) {
				t.Fatalf("match %v after %d in %d bytes", m, end, len(text))
			}
			end = m.End
		}
	})
}

func BenchmarkFind(b *testing.B) {
	for name, unit := range map[string]string{
		"prose":   "The order of 12 March shipped on time, and the customer wrote back: all is well. ",
		"json":    `{"id":48213,"title":"Kettle","price":24.5,"created_at":"2026-01-15T10:30:00Z"},`,
		"hostile": `password:"@a@=1-1 `,
	} {
		text := strings.Repeat(unit, 60_000/len(unit))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Find(text)
			}
		})
	}
}
