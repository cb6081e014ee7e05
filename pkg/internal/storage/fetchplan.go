package storage

import "context"

// FetchPlan copies the saved plan to file, and reports whether there is one.
func (s *Storage) FetchPlan(ctx context.Context, env, file string) (bool, error) {
	o, err := s.bucket.download(ctx, env+planSuffix, file)
	return err == nil && o.exists(), err
}
