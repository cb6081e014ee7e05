package direct

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// settings reads backend_config and the environment. It remembers which keys
// were asked for, so that any other is declined, and keeps the first reason to
// decline, so that callers read as a list of keys.
type settings struct {
	values map[string]json.RawMessage
	env    map[string]string
	dir    string
	prefix string
	asked  map[string]bool
	err    error
}

func newSettings(config Config) *settings {
	s := &settings{values: map[string]json.RawMessage{}, env: config.Env, dir: config.Dir, asked: map[string]bool{}}
	for key, value := range config.Settings {
		if value = bytes.TrimSpace(value); len(value) > 0 && string(value) != "null" {
			s.values[key] = value
		}
	}
	return s
}

func (s *settings) decline(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

func (s *settings) name(key string) string { return "`backend_config." + s.prefix + key + "`" }

func (s *settings) has(key string) bool { return s.values[key] != nil }

// ignore accepts keys that make no difference to what a read returns.
func (s *settings) ignore(keys ...string) {
	for _, key := range keys {
		s.asked[key] = true
	}
}

// refuseEnv declines if one of the variables is set.
func (s *settings) refuseEnv(names ...string) {
	for _, name := range names {
		if s.env[name] != "" {
			s.decline("%s is set, which only the engine understands", name)
		}
	}
}

func (s *settings) unknownKey() error {
	for _, key := range slices.Sorted(maps.Keys(s.values)) {
		if !s.asked[key] {
			quoted := strconv.Quote(key)
			return fmt.Errorf("only the engine understands %s", s.name(quoted[1:len(quoted)-1]))
		}
	}
	return nil
}

// text returns a key's value, or else that of the first variable that is set.
func (s *settings) text(key string, variables ...string) string {
	s.asked[key] = true
	fallback := s.firstEnv(variables...)
	if !s.has(key) {
		return fallback
	}
	value, ok := scalar(s.values[key])
	if !ok {
		s.decline("%s is not a string", s.name(key))
	} else if value == "" && fallback != "" {
		s.decline("engines differ on whether the environment replaces an empty %s", s.name(key))
	}
	return value
}

func (s *settings) required(key string, variables ...string) string {
	value := s.text(key, variables...)
	if value == "" {
		s.decline("%s is not set", s.name(key))
	}
	return value
}

func (s *settings) firstEnv(names ...string) string {
	for _, name := range names {
		if s.env[name] != "" {
			return s.env[name]
		}
	}
	return ""
}

// scalar converts as the engines do, short of numbers that they would respell.
func scalar(raw json.RawMessage) (string, bool) {
	var value string
	if json.Unmarshal(raw, &value) == nil {
		return value, true
	}
	value = string(raw)
	return value, value == "true" || value == "false" || strings.Trim(value, "0123456789") == ""
}

// path resolves a file name against the engine's working directory.
func (s *settings) path(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.dir, name)
}
