package secretrules

import (
	"slices"
	"strings"
)

// isLeftOut reports whether a rule of gitleaks is not used.
func isLeftOut(id string) bool {
	// These identify an account, and are published.
	for _, suffix := range []string{"-client-id", "-access-id", "-api-id", "-pub-key", "-pub-api-key", "-public-key"} {
		if strings.HasSuffix(id, suffix) {
			return true
		}
	}
	return slices.Contains([]string{
		// internal/secrets finds these in code.
		"generic-api-key", "private-key", "curl-auth-header", "curl-auth-user", "hashicorp-tf-password",
		"nuget-config-password", "freemius-secret-key", "kubernetes-secret-yaml", "sidekiq-secret", "sidekiq-sensitive-url",
		// These have no keyword that ordinary text lacks. They are found under a telling name.
		"facebook-access-token", "airtable-api-key",
		// This one matches a file's name.
		"pkcs12-file",
	}, id)
}

// own replaces the gitleaks rules of the same id and adds others. A pattern needs
// a keyword at a fixed place, and holds no blank, quote or bracket. Where two
// match the same text, the earlier names it.
var own = []source{
	// Wider than theirs, so that a new length or a shortened key is still found.
	{"aws-access-token", `AKIA[A-Z0-9]{16}`, 2.9},
	{"aws-access-token", `\b(?:A3T[A-Z0-9]|ASIA|ABIA|ACCA)[A-Z2-7]{16}\b`, 3.2},
	{"aws-amazon-bedrock-api-key-short-lived", `bedrock-api-key-YmVkcm9jay5hbWF6b25hd3MuY29t[A-Za-z0-9+/]*={0,2}`, 3},
	{"anthropic-api-key", `\bsk-ant-[\w-]{20,}`, 3.5},
	{"openrouter-api-key", `\bsk-or-v1-[a-f0-9]{64}\b`, 3},
	{"openai-api-key", `\bsk-(?:(?:proj|svcacct|admin|None)-[\w-]{20,}|[A-Za-z0-9]{20,})`, 3.5},
	{"github-fine-grained-pat", `github_pat_\w{36,255}`, 3.5},
	{"github-app-token", `gh[us]_(?:\d+_eyJ[\w.-]{36,}|[0-9a-zA-Z]{36,255})`, 3},
	{"gitlab-pat", `glpat-[\w-]{20,300}(?:\.[0-9a-z]{2}\.?[0-9a-z]{7,9})?`, 3},
	{"slack-token", `xox[abeprs]-\d[0-9A-Za-z-]{18,}`, 3},
	{"slack-webhook-url", `hooks\.slack\.com/(?:services|workflows|triggers)/[A-Za-z0-9+/]{40,}`, 4},
	{"gcp-api-key", `\bAIza[\w-]{35}\b`, 3.5},
	{"huggingface-access-token", `\bhf_[A-Za-z0-9]{34,40}\b`, 3.5},
	{"jwt", `\b(?:eyJ|eyAi|ewog)[\w-]{10,}={0,2}\.e[wy][\w-]{8,}={0,2}\.[\w-]*={0,2}`, 3},

	// Narrower than theirs, which match commit hashes, base64 or field names.
	{"sourcegraph-access-token", `\bsgp_(?:(?:[a-fA-F0-9]{16}|local)_)?[a-fA-F0-9]{40}\b`, 3},
	{"square-access-token", `\b(?:EAAA[\w-]{60}|sq0(?:atp|csp)-[\w-]{22,60})\b`, 4.2},
	{"vault-service-token", `\bhvs\.[\w-]{24,200}\b`, 3.5},
	{"twilio-api-key", `\bSK[0-9][0-9a-f]{31}\b`, 3},
	{"twilio-api-key", `\bSK[a-f][0-9a-f]{31}\b`, 3},

	// The same formats, without the context that theirs consume.
	{"atlassian-api-token", `\bATATT3[\w=-]{150,250}`, 3.5},
	{"authress-service-client-access-key", `\b(?:sc|ext|scauth|authress)_[a-zA-Z0-9]{5,30}\.[a-zA-Z0-9]{4,6}\.acc[_-][a-zA-Z0-9-]{10,32}\.[\w+/=-]{30,120}`, 2},
	{"azure-ad-client-secret", `\b[\w~.]{3}\dQ~[\w~.-]{31,34}\b`, 3},
	{"jwt-base64", `\bZXlKaGJHY2lPaU[\w+/-]{40,}={0,2}`, 3},
	{"microsoft-teams-webhook", `webhook\.office\.com/webhookb2/[a-z0-9@-]{73}/IncomingWebhook/[a-z0-9]{32}/[\w/-]{36,}`, 0},
	{"openshift-user-token", `\bsha256~[\w-]{43}\b`, 3.5},
	{"perplexity-api-key", `\bpplx-[a-zA-Z0-9]{48}\b`, 4},
	{"sentry-org-token", `\bsntrys_eyJ[a-zA-Z0-9+/]{30,400}={0,2}_[a-zA-Z0-9+/]{43}\b`, 4.5},

	// Formats that gitleaks lacks.
	{"agentgate-route-secret", `agr_[A-Z2-7]{26}`, 3},
	{"google-oauth-client-secret", `\bGOCSPX-[\w-]{28}\b`, 3.5},
	{"google-oauth-access-token", `\bya29\.[\w.-]{30,}`, 3.5},
	{"google-oauth-refresh-token", `\b1//0[\w-]{40,}`, 4},
	{"stripe-webhook-secret", `\bwhsec_[A-Za-z0-9+/]{24,}={0,2}`, 3.5},
	{"groq-api-key", `\bgsk_[A-Za-z0-9]{52}\b`, 4},
	{"xai-api-key", `\bxai-[A-Za-z0-9]{80}\b`, 4},
	{"replicate-api-token", `\br8_[A-Za-z0-9]{37}\b`, 4},
	{"tavily-api-key", `\btvly-(?:dev-|prod-)?[A-Za-z0-9]{32,}`, 4},
	{"supabase-token", `\b(?:sbp_[a-f0-9]{40}|sb_secret_[\w-]{31,})\b`, 3},
	{"docker-access-token", `\bdckr_(?:pat|oat)_[\w-]{27,}`, 3.5},
	{"tailscale-key", `\btskey-[a-z]+-[A-Za-z0-9]{8,}-[A-Za-z0-9]{20,}`, 4},
	{"discord-webhook-url", `discord(?:app)?\.com/api/webhooks/\d{17,20}/[\w-]{60,}`, 4},
	{"telegram-bot-url", `telegram\.org/bot\d{5,16}:A[\w-]{34}`, 4},
}
