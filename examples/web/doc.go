// Package web shows keys outside the database: with Huma, gin, swag, gqlgen,
// go-redis, protobuf, MessagePack and copier. Each recipe is a test.
package web
