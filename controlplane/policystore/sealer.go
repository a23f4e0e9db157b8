package policystore

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/statefile"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
)

// A placeholder is plain text in any YAML style. The shortest holds a nonce and a tag.
var placeholder = regexp.MustCompile(`REDACTED\(([\w-]{38,})\)`)

// Sealer swaps the secrets in a policy, such as an exempted value or a
// classifier's token, for placeholders that only this home can turn back. So a
// policy can be shown, edited, kept and restored without a copy of them.
type Sealer struct {
	detector *secrets.Detector
	cipher   cipher.AEAD
	nonceKey []byte
}

func newSealer(keyFile string, detector *secrets.Detector) (*Sealer, error) {
	const keyBytes = 32
	secret, err := statefile.Key(keyFile)
	if err != nil {
		return nil, err
	}
	keys, err := hkdf.Key(sha256.New, secret, nil, "agentgate-policy-seal-v1", 2*keyBytes)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(keys[:keyBytes])
	if err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCM(block)
	return &Sealer{detector, gcm, keys[keyBytes:]}, err
}

// Seal returns source with a placeholder for each secret. A value always gets
// the same one, so a diff shows only real changes.
func (s *Sealer) Seal(source []byte) string {
	var sealed strings.Builder
	at := 0
	for _, match := range s.detector.FindEncoded(nil, source) {
		value := source[match.Start:match.End]
		mac := hmac.New(sha256.New, s.nonceKey)
		mac.Write(value)
		nonce := mac.Sum(nil)[:s.cipher.NonceSize()]
		box := append(nonce, s.cipher.Seal(nil, nonce, value, nil)...) //nolint:gocritic // the nonce leads the box
		fmt.Fprintf(&sealed, "%sREDACTED(%s)", source[at:match.Start], base64.RawURLEncoding.EncodeToString(box))
		at = match.End
	}
	sealed.Write(source[at:])
	return sealed.String()
}

// PlaceholderError means that a placeholder stands for no value.
type PlaceholderError struct{ Line int }

func (e *PlaceholderError) Error() string {
	return fmt.Sprintf("the placeholder on line %d was changed, or comes from another AgentGate home; write the value itself", e.Line)
}

// Unseal undoes Seal, wherever an edit has moved the placeholders.
func (s *Sealer) Unseal(sealed string) ([]byte, error) {
	source, at := make([]byte, 0, len(sealed)), 0
	for _, match := range placeholder.FindAllStringSubmatchIndex(sealed, -1) {
		value, err := base64.RawURLEncoding.DecodeString(sealed[match[2]:match[3]])
		if size := s.cipher.NonceSize(); err == nil {
			value, err = s.cipher.Open(nil, value[:size], value[size:], nil)
		}
		if err != nil {
			return nil, &PlaceholderError{1 + strings.Count(sealed[:match[0]], "\n")}
		}
		source, at = append(append(source, sealed[at:match[0]]...), value...), match[1]
	}
	return append(source, sealed[at:]...), nil
}
