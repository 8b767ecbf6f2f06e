// Package userpb is what protoc-gen-go generates from user.proto. In this folder:
//
//	protoc --go_out=. --go_opt=paths=source_relative user.proto
package userpb
