package direct

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"
)

// maxListingPages bounds a listing of versions. Each service puts a thousand or more on a page.
const maxListingPages = 20

// errNoHistory means that this type of backend keeps only the latest state.
var errNoHistory = errors.New("the backend keeps only its latest state")

var errLongHistory = reason("the state has too many versions to list")

// historySource is a backend whose bucket can keep the old versions of an object.
type historySource interface {
	// versions lists them in any order.
	versions(ctx context.Context, workspace string) ([]Version, error)
}

// Version is one version of the object that holds a state.
type Version struct {
	backend string
	written time.Time
	// number orders versions that were written at the same time.
	number int64
	// digest, unless it is empty, is equal for equal content.
	digest string
	read   func(ctx context.Context, limit int64) (io.ReadCloser, error)
}

// Read is Reader.Read for this version.
func (v Version) Read(ctx context.Context, limit int64) (io.ReadCloser, error) {
	body, err := v.read(ctx, limit)
	if err != nil {
		return nil, explain(ctx, v.backend, err)
	}
	return newStream(ctx, v.backend, body, limit), nil
}

// Versions returns what the bucket has kept of a workspace's state, newest first.
func (r *Reader) Versions(ctx context.Context, workspace string) ([]Version, error) {
	source, hasHistory := r.source.(historySource)
	if !hasHistory {
		return nil, errNoHistory
	}
	versions, err := source.versions(ctx, workspace)
	if err != nil {
		return nil, explain(ctx, r.backend, err)
	}
	for i := range versions {
		versions[i].backend = r.backend
	}
	slices.SortStableFunc(versions, func(a, b Version) int { return cmp.Or(b.written.Compare(a.written), cmp.Compare(b.number, a.number)) })
	// On Azure each lock makes a version too, since it changes the blob's metadata.
	return slices.CompactFunc(versions, func(a, b Version) bool { return a.digest != "" && a.digest == b.digest }), nil
}
