// Package protocol holds one small test for each way that the lease protocol is
// known to go wrong on a real server, where no container is needed to show it.
// The command ../mistakes puts each mistake back and sees its test fail.
package protocol
