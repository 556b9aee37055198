package secret_test

import (
	"strings"
	"testing"

	"github.com/brainflame/brainflame/internal/secret"
)

func TestCredentialsAreKnownByName(t *testing.T) {
	credentials := "OPENAI_API_KEY GITHUB_TOKEN PGPASSWORD AWS_SECRET_ACCESS_KEY Authorization x-api-key Cookie apiKey access_token sig X-Amz-Signature KEY2"
	for name := range strings.FieldsSeq(credentials) {
		if !secret.IsName(name) {
			t.Errorf("%s is not taken for a credential", name)
		}
	}
	others := "PATH PWD HOME SSH_AUTH_SOCK GIT_AUTHOR_NAME KEYBOARD monkey Idempotency-Key pageToken max_tokens Content-Type TOKEN_FILE GIT_CONFIG_KEY_0"
	for name := range strings.FieldsSeq(others) {
		if secret.IsName(name) {
			t.Errorf("%s is taken for a credential", name)
		}
	}
}
