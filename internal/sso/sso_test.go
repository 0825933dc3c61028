package sso_test

import (
	"cmp"
	"encoding/pem"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/wardwatch/wardwatch/internal/sso"
	"github.com/wardwatch/wardwatch/internal/sso/ssotest"
	"github.com/wardwatch/wardwatch/store"
)

const publicURL = "https://wardwatch.example/soc"

func newProvider(t *testing.T, config sso.Config) *sso.Provider {
	t.Helper()
	provider, err := sso.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return provider
}

// visit plays a browser's visit to the provider, and returns the secret that it keeps and the query that it brings back.
func visit(t *testing.T, provider *sso.Provider) (secret string, reply url.Values) {
	t.Helper()
	address, secret, err := provider.Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(address, secret) || !strings.Contains(address, "code_challenge_method=S256") {
		t.Errorf("%s shows the verifier, or has no challenge", address)
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	back, err := response.Location()
	if err != nil || !strings.HasPrefix(back.String(), publicURL+sso.CallbackPath+"?") {
		t.Fatalf("status %d, back to %v: %v", response.StatusCode, back, err)
	}
	return secret, back.Query()
}

// captureLog returns a reader of all that is logged from now on. It uses a file, since the mock's server logs at any time.
func captureLog(t *testing.T) (logged func() string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	usual := slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(file, nil)))
	t.Cleanup(func() {
		slog.SetDefault(usual)
		_ = file.Close()
	})
	return func() string {
		text, err := os.ReadFile(file.Name())
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
}

func TestClaimsGiveARoleOrAReason(t *testing.T) {
	mock := ssotest.Start(t, nil)
	logged := captureLog(t)
	for name, c := range map[string]struct {
		claim, token, info string
		role               store.Role
		name, refusal      string
	}{
		"the highest role wins":     {token: `{"preferred_username": "ana", "groups": ["wards", "leads", "soc"]}`, role: store.Admin, name: "ana"},
		"one group as a string":     {token: `{"upn": "ana@example.org", "groups": "soc"}`, role: store.Analyst, name: "ana@example.org"},
		"groups only in UserInfo":   {token: `{"groups": null}`, info: `{"email": "a@example.org", "groups": ["wards"]}`, role: store.Viewer, name: "a@example.org"},
		"the token before UserInfo": {token: `{"groups": ["wards"]}`, info: `{"groups": ["leads"]}`, role: store.Viewer},
		"two audiences and azp":     {token: `{"groups": "soc", "aud": ["other", "` + mock.ClientID + `"], "azp": "` + mock.ClientID + `"}`, role: store.Analyst},
		"a nested claim":            {claim: "realm_access.roles", token: `{"realm_access": {"roles": ["soc"]}, "groups": ["leads"]}`, role: store.Analyst},
		"a claim named by a URL":    {claim: "https://example.org/groups", token: `{"https://example.org/groups": ["soc"]}`, role: store.Analyst},

		"near misses":        {token: `{"groups": ["Leads", "/leads", "leads ", ""]}`, refusal: `no role for the groups ["Leads" "/leads"`},
		"a string is whole":  {token: `{"groups": "ex leads"}`, refusal: "in no group"},
		"no claim":           {token: `{"roles": ["leads"]}`, refusal: `no claim "groups" among`},
		"an object":          {token: `{"groups": {"leads": true}}`, refusal: "neither a string nor a list"},
		"too many groups":    {token: `{"_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {"endpoint": "https://graph.example"}}}`, refusal: "too many groups"},
		"another's UserInfo": {token: `{}`, info: `{"sub": "other", "groups": ["leads"]}`, refusal: "about someone else"},
		"another nonce":      {token: `{"groups": "leads", "nonce": "old"}`, refusal: "nonce differs"},
		"another audience":   {token: `{"groups": "leads", "aud": "other"}`, refusal: "expected audience"},
		"two audiences":      {token: `{"groups": "leads", "aud": ["other", "` + mock.ClientID + `"]}`, refusal: "another client"},
		"another party":      {token: `{"groups": "leads", "azp": "other"}`, refusal: "another client"},
		"another issuer":     {token: `{"groups": "leads", "iss": "https://other.example"}`, refusal: "different provider"},
		"no subject":         {token: `{"groups": "leads", "sub": ""}`, refusal: "no subject"},
		"expired":            {token: `{"groups": "leads", "exp": 1000000000}`, refusal: "expired"},
	} {
		earlier := len(logged())
		config := mock.Registration(publicURL)
		config.GroupsClaim = c.claim
		mock.QueueUser(ssotest.Person{Subject: "s1", Token: c.token, Info: c.info})
		// Two providers stand for two replicas.
		secret, reply := visit(t, newProvider(t, config))
		who, err := newProvider(t, config).Finish(t.Context(), secret, reply)
		log := logged()[earlier:]
		if refusal, is := errors.AsType[*sso.NoRoleError](err); is {
			log += refusal.Detail
		}
		if c.refusal == "" {
			if want := (store.Person{Issuer: mock.Issuer(), Subject: "s1", Name: cmp.Or(c.name, "s1"), Role: c.role}); err != nil || who != want {
				t.Errorf("%s: got %+v, %v", name, who, err)
			}
		} else if err == nil || who.Role != "" || !strings.Contains(err.Error()+log, c.refusal) {
			t.Errorf("%s: got %+v, %v, and the log says %s", name, who, err, log)
		}
	}
}

func TestAReplyIsGoodOnceAndOnlyInItsBrowser(t *testing.T) {
	mock := ssotest.Start(t, nil)
	logged := captureLog(t)
	provider := newProvider(t, mock.Registration(publicURL))
	finish := func(secret string, reply url.Values, want string) {
		t.Helper()
		if _, err := provider.Finish(t.Context(), secret, reply); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	// This user's groups are sent only for the scope of that name.
	mock.QueueUser(&mockoidc.MockUser{Subject: "s1", Groups: []string{"soc"}})
	secret, reply := visit(t, provider)
	otherSecret, otherReply := visit(t, provider)
	finish("", reply, "start it again")
	finish(otherSecret, reply, "start it again")
	finish(secret, url.Values{"state": reply["state"], "error": {"access_denied"}}, "did not sign you in: access_denied")
	finish(secret, url.Values{"state": reply["state"], "code": otherReply["code"]}, "did not confirm")
	finish(secret, reply, "")
	finish(secret, reply, "did not confirm")

	config := mock.Registration(publicURL)
	config.ClientSecret = "a mistyped secret"
	provider = newProvider(t, config)
	secret, reply = visit(t, provider)
	if finish(secret, reply, "did not confirm"); !strings.Contains(logged(), "invalid_client") || strings.Contains(logged(), "mistyped") {
		t.Errorf("the log lacks the cause, or shows the secret: %s", logged())
	}
}

func TestTheProviderMustBeWhoItWasSaidToBe(t *testing.T) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	mock := ssotest.Start(t, donor.TLS)
	logged := captureLog(t)
	config := mock.Registration(publicURL)
	if _, _, err := newProvider(t, config).Begin(t.Context()); err == nil || !strings.Contains(logged(), "unknown authority") {
		t.Errorf("without its CA: %v, and the log says %s", err, logged())
	}
	config.CA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})
	if _, _, err := newProvider(t, config).Begin(t.Context()); err != nil {
		t.Errorf("with its CA: %v", err)
	}
	config.Issuer += "/"
	if _, _, err := newProvider(t, config).Begin(t.Context()); err == nil || !strings.Contains(err.Error(), "calls itself "+mock.Issuer()+",") {
		t.Errorf("with a slash too many: %v", err)
	}
	for _, bad := range []sso.Config{{Issuer: "http://login.example"}, {Issuer: "login.example"}, {Issuer: "https://login.example", CA: []byte("not PEM")}} {
		if _, err := sso.New(bad); err == nil {
			t.Errorf("%+v is accepted", bad)
		}
	}
}
