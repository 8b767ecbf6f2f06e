// Package drivers tests package snowflake's types against real drivers and a
// real PostgreSQL. The tests are here so that the drivers and the test server
// stay out of the go.sum of programs that import only snowflake.
package drivers
