package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"terraform-resource/test/harness"
)

// useDynamoDB adds the lock table that engines before 1.10 need on s3, behind the same proxy.
func (w *world) useDynamoDB() {
	type item map[string]struct{ S string }
	var mu sync.Mutex
	table := map[string]item{}
	w.Proxy = harness.StartProxy(w.T, http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		_, action, isTable := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
		if !isTable {
			w.S3.Handler.ServeHTTP(reply, r)
			return
		}
		var request struct {
			Item, Key           item
			ConditionExpression string
		}
		if json.NewDecoder(r.Body).Decode(&request) != nil {
			reply.WriteHeader(http.StatusBadRequest)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		id := request.Item["LockID"].S + request.Key["LockID"].S
		answer := map[string]item{}
		switch held := table[id]; {
		case action == "PutItem" && request.ConditionExpression != "" && held != nil:
			reply.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(reply, `{"__type":"com.amazonaws.dynamodb.v20120810#ConditionalCheckFailedException","message":"taken"}`)
			return
		case action == "PutItem":
			table[id] = request.Item
		case action == "DeleteItem":
			delete(table, id)
		case held != nil:
			answer["Item"] = held
		}
		_ = json.NewEncoder(reply).Encode(answer)
	}))
	w.BackendConfig()["endpoint"], w.BackendConfig()["dynamodb_endpoint"], w.BackendConfig()["dynamodb_table"] = w.Proxy.URL, w.Proxy.URL, "locks"
	w.BackendConfig()["skip_region_validation"] = true
	w.Locked = func() bool {
		mu.Lock()
		defer mu.Unlock()
		for id := range table {
			if !strings.HasSuffix(id, "-md5") {
				return true
			}
		}
		return false
	}
}
