//go:build unix

package faults

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	docker "github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

// session is a shell in a container that runs one script after another. The scenarios run
// hundreds, and entering the container costs more than most of them do.
type session struct {
	conn   net.Conn
	output *bufio.Reader
}

// shell runs a script in the container, as the user postgres.
func (h *host) shell(script string, args ...string) (output string, err error) {
	var s *session
	select {
	case s = <-h.idle:
	default:
		if s, err = h.enter(); err != nil {
			return "", err
		}
	}
	output, status, err := s.run(append([]string{"sh", "-ec", script, "sh"}, args...))
	if err != nil {
		_ = s.conn.Close() // it may be in the midst of the script
		return output, fmt.Errorf("%s: %w: %s", script, err, output)
	}
	select {
	case h.idle <- s:
	default:
		_ = s.conn.Close() // there are enough
	}
	if status != "0" {
		err = fmt.Errorf("%s: exit status %s: %s", script, status, output)
	}
	return output, err
}

// enter starts a session, which ends with its connection.
func (h *host) enter() (*session, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	engine, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	created, err := engine.ExecCreate(ctx, h.container.GetContainerID(), docker.ExecCreateOptions{
		Cmd: []string{"sh"}, User: "postgres", WorkingDir: root, AttachStdin: true, AttachStdout: true,
	})
	if err != nil {
		return nil, err
	}
	attached, err := engine.ExecAttach(ctx, created.ID, docker.ExecAttachOptions{})
	if err != nil {
		return nil, err
	}
	output, into := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(into, into, attached.Reader)
		into.CloseWithError(err)
	}()
	return &session{attached.Conn, bufio.NewReader(output)}, nil
}

// run runs a command. The shell marks the end of its output with a zero byte, and then gives its exit status.
func (s *session) run(command []string) (output, status string, err error) {
	var line strings.Builder
	for _, word := range command {
		line.WriteString("'" + strings.ReplaceAll(word, "'", `'\''`) + "' ")
	}
	line.WriteString(`</dev/null 2>&1; printf '\0%d\n' $?` + "\n")
	if err := s.conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return "", "", err
	}
	if _, err := io.WriteString(s.conn, line.String()); err != nil {
		return "", "", err
	}
	if output, err = s.output.ReadString(0); err != nil {
		return output, "", err
	}
	if status, err = s.output.ReadString('\n'); err != nil {
		return output, "", err
	}
	return strings.TrimSuffix(output, "\x00"), strings.TrimSpace(status), s.conn.SetDeadline(time.Time{})
}
