package testenv

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
)

// LockTable stands in for the DynamoDB table in which the s3 backend keeps locks and digests. Its zero value is empty.
type LockTable struct{ items sync.Map }

type tableItem map[string]struct{ S string }

// Beside serves the table, and passes all other requests to s3.
func (l *LockTable) Beside(s3 http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, action, isTable := strings.Cut(r.Header.Get("X-Amz-Target"), "."); isTable {
			l.serve(w, r, action)
		} else {
			s3.ServeHTTP(w, r)
		}
	})
}

func (l *LockTable) serve(w http.ResponseWriter, r *http.Request, action string) {
	var request struct {
		Item, Key           tableItem
		ConditionExpression string
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	id := request.Item["LockID"].S + request.Key["LockID"].S
	answer := map[string]tableItem{}
	switch {
	case action == "PutItem" && request.ConditionExpression != "":
		if _, taken := l.items.LoadOrStore(id, request.Item); taken {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"__type":"com.amazonaws.dynamodb.v20120810#ConditionalCheckFailedException","message":"taken"}`)
			return
		}
	case action == "PutItem":
		l.items.Store(id, request.Item)
	case action == "DeleteItem":
		l.items.Delete(id)
	default:
		if item, exists := l.items.Load(id); exists {
			answer["Item"] = item.(tableItem)
		}
	}
	_ = json.NewEncoder(w).Encode(answer)
}

// SetDigest records a digest for the object with that key.
func (l *LockTable) SetDigest(key, digest string) {
	l.items.Store(S3Bucket+"/"+key+"-md5", tableItem{"Digest": {digest}})
}

// Locked reports whether any lock is held.
func (l *LockTable) Locked() bool {
	for id := range l.items.Range {
		if !strings.HasSuffix(id.(string), "-md5") {
			return true
		}
	}
	return false
}
