package credentials

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"
)

// Claims are what a JWT says of itself. They are no secret without the signature, which is left for the cloud to verify.
type Claims struct {
	Issuer, Subject string
	Audience        []string
	// Expiry is zero if the token does not say.
	Expiry time.Time
}

// ClaimsOf returns no claims for text that is not a JWT.
func ClaimsOf(token string) Claims {
	parts := strings.SplitN(strings.TrimSpace(token), ".", 4)
	if len(parts) != 3 {
		return Claims{}
	}
	var fields struct {
		Iss, Sub string
		Aud      json.RawMessage
		Exp      *float64
	}
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	if err != nil || json.Unmarshal(payload, &fields) != nil {
		return Claims{}
	}
	claims := Claims{Issuer: fields.Iss, Subject: fields.Sub, Audience: oneOrMany(fields.Aud)}
	if fields.Exp != nil {
		claims.Expiry = time.Unix(int64(*fields.Exp), 0).UTC()
	}
	return claims
}

func oneOrMany(raw json.RawMessage) (many []string) {
	var one string
	if json.Unmarshal(raw, &one) == nil {
		return []string{one}
	}
	_ = json.Unmarshal(raw, &many) // anything else names nobody
	return many
}
