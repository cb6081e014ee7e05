package backend

import (
	"encoding/json"
	"errors"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/environ"
)

func definition(t *testing.T, backendType, settings string) Definition {
	t.Helper()
	d := Definition{Type: backendType}
	assert.Must(t, json.Unmarshal([]byte(settings), &d.Settings))
	return d
}

func TestLocatorHoldsOnlyKnownSettings(t *testing.T) {
	for _, c := range []struct{ backendType, settings, want string }{
		{"s3", `{"bucket":"b","secret_key":"canary","not_invented_yet":"canary"}`, `{"s3":{"bucket":"b"}}`},
		{"s3", `{"assume_role":[{"role_arn":"r","external_id":"canary"}]}`, `{"s3":{"assume_role":{"role_arn":"r"}}}`},
		{"s3", `{"endpoints":{"s3":"https://me:canary@host/"},"bucket":{"typo":"canary"}}`, `{"s3":{"bucket":{},"endpoints":{"s3":"https://host/"}}}`},
		{"http", `{"address":"https://me:canary@host/state?jwt=canary#canary","headers":{"A":"canary"}}`, `{"http":{"address":"https://host/state?"}}`},
		{"http", `{"address":"https://me:canary%@host/state"}`, `{"http":{"address":""}}`},
		{"consul", `{"address":"me:canary@host:8500"}`, `{"consul":{"address":"host:8500"}}`},
		{"pg", `{"conn_str":"postgres://me:canary@host/db?password=canary&sslmode=require"}`, `{"pg":{"conn_str":"postgres://me@host/db?sslmode=require"}}`},
		{"pg", `{"conn_str":"postgres://me:123/canary@host/db"}`, `{"pg":{"conn_str":""}}`},
		{"pg", `{"conn_str":"host=h password='canary host=canary' user = me"}`, `{"pg":{"conn_str":"host=h user=me"}}`},
	} {
		assert.Equal(t, definition(t, c.backendType, c.settings).Locator(environ.Of(nil)), c.want)
	}
}

func TestFollow(t *testing.T) {
	for _, c := range []struct{ name, source, locator, want string }{
		{"the version says where", `{"key":"a","workspace_key_prefix":"p","token":"t"}`, `{"s3":{"key":"b"}}`, `{"key":"b","token":"t"}`},
		{"source says how", `{"profile":"reader"}`, `{"s3":{"key":"b","profile":"writer"}}`, `{"key":"b","profile":"reader"}`},
		{"a version gives no credential", `{}`, `{"s3":{"key":"b","secret_key":"typed"}}`, `{"key":"b"}`},
		{"source knows what the put had from elsewhere", `{"key":"a","region":"r"}`, `{"s3":{"key":"b"}}`, `{"key":"b","region":"r"}`},
		{"the same database keeps its login", `{"conn_str":"postgres://reader:p@h/db"}`, `{"pg":{"conn_str":"postgres://writer@h/db"}}`, `{"conn_str":"postgres://reader:p@h/db"}`},
		{"another host keeps the login", `{"conn_str":"postgres://me:p@pool/db"}`, `{"pg":{"conn_str":"postgres://me@h/db"}}`, `{"conn_str":"postgres://me:p@h/db"}`},
		{"a moved state has its own lock", `{"key":"a","dynamodb_table":"a"}`, `{"s3":{"key":"b","use_lockfile":true}}`, `{"key":"b","use_lockfile":true}`},
		{"the same address keeps its token", `{"address":"https://h/s?jwt=t"}`, `{"http":{"address":"https://h/s?"}}`, `{"address":"https://h/s?jwt=t"}`},
	} {
		followed, err := definition(t, "", c.source).Follow(c.locator, environ.Of(nil))
		assert.Must(t, err)
		if got := string(encode(followed.Settings)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
	_, err := Definition{}.Follow(`{"http":{"address":"https://h/s?"}}`, environ.Of(nil))
	assert.Equal(t, errors.Is(err, ErrQueryWithheld), true)
}

func TestSamePlace(t *testing.T) {
	for _, c := range []struct {
		backendType, put, source string
		want                     bool
	}{
		{"pg", `{"conn_str":"postgres://writer:p@h/db?sslmode=require"}`, `{"conn_str":"postgres://reader:q@h/db"}`, true},
		{"pg", `{"conn_str":"user=writer dbname=db host=h"}`, `{"conn_str":"host=h dbname='db' user=reader"}`, true},
		{"pg", `{"conn_str":"postgres://me@h/a"}`, `{"conn_str":"postgres://me@h/b"}`, false},
		{"pg", `{"conn_str":"postgres://me@/db?host=a"}`, `{"conn_str":"postgres://me@/db?host=b"}`, false},
		{"pg", `{"conn_str":"postgres://a@h"}`, `{"conn_str":"postgres://b@h"}`, false},
		{"azurerm", `{"key":"k","access_key":"a"}`, `{"key":"k","resource_group_name":"g"}`, true},
		{"kubernetes", `{"config_path":"repo/kubeconfig"}`, `{"host":"h"}`, true},
		{"kubernetes", `{"host":"h"}`, `{"config_path":"/kubeconfig"}`, false},
		{"s3", `{"key":"k"}`, `{"key":"k","endpoint":"minio"}`, false},
	} {
		put, source := definition(t, c.backendType, c.put), definition(t, c.backendType, c.source)
		if got := put.SamePlace(environ.Of(nil), source, environ.Of(nil)); got != c.want {
			t.Errorf("%s and %s: got %v", c.put, c.source, got)
		}
	}
}

func TestAnotherQueryIsLacking(t *testing.T) {
	reader := definition(t, "http", `{"address":"https://h/s?id=network"}`)
	assert.Equal(t, len(reader.Lacks(reader)), 0)
	assert.Equal(t, len(reader.Lacks(definition(t, "http", `{"address":"https://h/s?id=app"}`))), 1)
}

func TestAKubeconfigInTheRepositoryIsLacking(t *testing.T) {
	for path, want := range map[string]int{"kubeconfig": 1, "/etc/kubeconfig": 0, "~/.kube/config": 0} {
		put := definition(t, "kubernetes", `{"config_path":"`+path+`"}`)
		assert.Equal(t, len(put.Lacks(put)), want)
	}
}

func TestWithLoginOf(t *testing.T) {
	for _, c := range []struct{ named, own, want string }{
		{"host=h dbname='my db' user=writer", "postgres://reader:it%27s@pool:6432/db?sslmode=require", `host=h dbname='my db' user=writer password='it\'s' sslmode=require user=reader`},
		{"postgres://writer@h/db?sslmode=disable", `host=pool user=reader password='a\' b' sslrootcert=/ca`, "postgres://reader:a%27%20b@h/db?sslmode=disable&sslrootcert=/ca"},
		{"postgres://me@h", "postgres://me:p@pool", "postgres://me:p@h"},
		{"postgres://writer@h", "postgres://reader:p@h", "postgres://writer@h"},
	} {
		got := withLoginOf(c.named, c.own)
		assert.Equal(t, got, c.want)
		pg := Definition{Type: "pg"}
		assert.Equal(t, pg.With("conn_str", got).Location(), pg.With("conn_str", c.named).Location())
	}
}
