package direct

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"terraform-resource/pkg/internal/diagnose"
)

// lockTable is the DynamoDB table in which the s3 backend keeps its locks.
type lockTable struct {
	name    string
	options dynamodb.Options
}

// openLockTable returns nil if the settings name no table.
func openLockTable(s *settings, session *awsSession) *lockTable {
	name := s.text("dynamodb_table")
	if name == "" {
		return nil
	}
	return &lockTable{name, dynamodb.Options{
		Region:          session.region,
		Credentials:     session.credentials,
		BaseEndpoint:    session.endpoint(s, "dynamodb", "dynamodb_endpoint"),
		EndpointOptions: dynamodb.EndpointResolverOptions{UseFIPSEndpoint: session.fips, UseDualStackEndpoint: session.dualStack},
		HTTPClient:      session.client,
		Retryer:         aws.NopRetryer{},
	}}
}

func (t *lockTable) holder(ctx context.Context, lockID string) (diagnose.Lock, error) {
	found, err := dynamodb.New(t.options).GetItem(ctx, &dynamodb.GetItemInput{
		TableName:      &t.name,
		Key:            map[string]types.AttributeValue{"LockID": &types.AttributeValueMemberS{Value: lockID}},
		ConsistentRead: aws.Bool(true),
	})
	if err != nil {
		return diagnose.Lock{}, err
	}
	info, held := found.Item["Info"].(*types.AttributeValueMemberS)
	if !held {
		return diagnose.Lock{}, ErrAbsent
	}
	return decodeLock(strings.NewReader(info.Value))
}
