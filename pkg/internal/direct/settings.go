package direct

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"terraform-resource/pkg/internal/environ"
)

// settings reads backend_config and the environment. It remembers which keys
// were asked for, so that any other is declined, and keeps the first reason to
// decline, so that callers read as a list of keys. The key of a block's member
// is "block.member".
type settings struct {
	values map[string]json.RawMessage
	asked  map[string]bool
	env    environ.Environ
	dir    string
	err    error
	// besideEngine is Config.BesideEngine.
	besideEngine bool
	// silence is how long a server may stay silent, and clients are those made so far.
	silence time.Duration
	clients []*http.Client
}

func newSettings(config Config) *settings {
	s := &settings{values: map[string]json.RawMessage{}, asked: map[string]bool{}, env: config.Env}
	s.besideEngine, s.silence = config.BesideEngine, 10*time.Second
	if config.Dir != "" {
		// If the module is behind a link, ".." leads the engine to the parent of the link's target.
		target, _ := filepath.EvalSymlinks(config.Dir)
		s.dir = cmp.Or(target, config.Dir)
	}
	s.add("", config.Settings)
	return s
}

func (s *settings) add(prefix string, values map[string]json.RawMessage) {
	for key, value := range values {
		if strings.Contains(key, ".") {
			key = "[" + key + "]" // Not to be taken for a block's member.
		}
		value = bytes.TrimSpace(value)
		if len(value) > 0 && string(value) != "null" {
			s.values[prefix+key] = value
		}
	}
}

func (s *settings) decline(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

func keyName(key string) string {
	quoted := strconv.Quote(key)
	return "`backend_config." + quoted[1:len(quoted)-1] + "`"
}

// has reports whether one of the keys is given and not null.
func (s *settings) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return s.values[key] != nil })
}

// ignore accepts keys that make no difference to what a read returns.
func (s *settings) ignore(keys ...string) {
	for _, key := range keys {
		s.asked[key] = true
	}
}

func (s *settings) unknownKey() error {
	for _, key := range slices.Sorted(maps.Keys(s.values)) {
		if !s.asked[key] {
			return fmt.Errorf("%s is left to the engine", keyName(key))
		}
	}
	return nil
}

// refuseEnv declines if one of the variables is set.
func (s *settings) refuseEnv(names ...string) {
	for _, name := range names {
		if s.env.Get(name) != "" {
			s.decline("%s is left to the engine", name)
		}
	}
}

// refuseFlags declines if TF_CLI_ARGS* hands the command one of these flags.
func (s *settings) refuseFlags(command string, names ...string) {
	for _, flag := range s.env.Flags(command).Named(names...) {
		s.decline("TF_CLI_ARGS holds -%s", flag.Name)
	}
}

// either returns whichever of two spellings is in use.
func (s *settings) either(current, old string) string {
	s.ignore(current, old)
	if !s.has(old) {
		return current
	}
	if s.has(current) {
		s.decline("both %s and %s are set", keyName(current), keyName(old))
	}
	return old
}

// text returns a key's value, or else that of the first variable that is set.
func (s *settings) text(key string, variables ...string) string {
	s.ignore(key)
	fallback := s.firstEnv(variables...)
	if !s.has(key) {
		return fallback
	}
	value := s.scalar(key, s.values[key])
	if value == "" && fallback != "" {
		s.decline("engines differ on whether the environment replaces an empty %s", keyName(key))
	}
	return value
}

func (s *settings) required(key string, variables ...string) string {
	value := s.text(key, variables...)
	if value == "" {
		s.decline("%s is missing or empty", keyName(key))
	}
	return value
}

// textOr is for keys that have a default and may not be empty.
func (s *settings) textOr(key, fallback string) string {
	if !s.has(key) {
		return fallback
	}
	return s.required(key)
}

func (s *settings) firstEnv(names ...string) string {
	for _, name := range names {
		if s.env.Get(name) != "" {
			return s.env.Get(name)
		}
	}
	return ""
}

// scalar converts a value to text as the engines do. It declines fractions and
// exponents, which they would spell in another way.
func (s *settings) scalar(key string, raw json.RawMessage) string {
	value := string(raw)
	if value == "true" || value == "false" || strings.Trim(value, "0123456789") == "" {
		return value
	}
	if value == "null" || json.Unmarshal(raw, &value) != nil {
		s.decline("%s does not hold a string", keyName(key))
		return ""
	}
	return norm.NFC.String(value)
}

func (s *settings) flag(key string, variables ...string) bool {
	value := s.text(key, variables...)
	given := s.has(key) || value != ""
	if given && !slices.Contains([]string{"true", "1", "false", "0"}, value) {
		s.decline("%s is neither true nor false", keyName(key))
	}
	return value == "true" || value == "1"
}

func (s *settings) list(key string) []string {
	s.ignore(key)
	var items []json.RawMessage
	if s.has(key) && json.Unmarshal(s.values[key], &items) != nil {
		s.decline("%s is not a list", keyName(key))
	}
	var values []string
	for _, item := range items {
		values = append(values, s.scalar(key, item))
	}
	return values
}

// set is list in the order that the engines give to a set.
func (s *settings) set(key string) []string {
	return slices.Compact(slices.Sorted(slices.Values(s.list(key))))
}

func (s *settings) object(key string) map[string]json.RawMessage {
	s.ignore(key)
	var members map[string]json.RawMessage
	if !s.has(key) || json.Unmarshal(s.values[key], &members) == nil {
		return members
	}
	var wrapped []map[string]json.RawMessage
	if json.Unmarshal(s.values[key], &wrapped) != nil || len(wrapped) != 1 {
		s.decline("%s is not one map", keyName(key))
		return nil
	}
	return wrapped[0]
}

func (s *settings) textMap(key string) map[string]string {
	values := map[string]string{}
	for name, raw := range s.object(key) {
		values[norm.NFC.String(name)] = s.scalar(key, raw)
	}
	return values
}

// block makes a block's members available, and reports whether it is given.
func (s *settings) block(key string) bool {
	s.add(key+".", s.object(key))
	return s.has(key)
}

// webURL parses value, which came from the key or variable called name.
func (s *settings) webURL(name, value string) *url.URL {
	address, err := url.Parse(value)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		s.decline("%s is not an HTTP or HTTPS URL", name)
		return &url.URL{}
	}
	return address
}
