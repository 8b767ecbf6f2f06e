package influxstore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pgsnow/pgsnow/rolling"
)

// ErrNotSetUp is returned when the server lacks the database or the retention policy.
var ErrNotSetUp = errors.New("the InfluxDB database is not set up")

// errTooLarge is a refusal of a request for its size, by the server or a proxy.
var errTooLarge = errors.New("the request is too large")

// maxReply is far more than any reply to this package's requests.
const maxReply = 1 << 20

// api speaks version 1 of InfluxDB's HTTP API.
type api struct {
	base               *url.URL
	client             *http.Client
	username, password string
	timeout            time.Duration
	pinged             atomic.Bool // a request has succeeded after a ping
}

func newAPI(serverURL string, cfg Config) (*api, error) {
	base, err := url.Parse(serverURL)
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		// The URL may hold a password, so neither it nor err is shown.
		return nil, fmt.Errorf("%w: the server's URL must look like http://host:8086", rolling.ErrInvalidConfig)
	}
	if cfg.Timeout < 0 {
		return nil, fmt.Errorf("%w: Timeout is %v; make it positive, or zero for 30s", rolling.ErrInvalidConfig, cfg.Timeout)
	}
	return &api{
		base: base, client: cmp.Or(cfg.Client, http.DefaultClient),
		username: cfg.Username, password: cfg.Password, timeout: cmp.Or(cfg.Timeout, 30*time.Second),
	}, nil
}

func (a *api) write(ctx context.Context, database, policy string, lines []byte) error {
	target := a.base.JoinPath("write")
	target.RawQuery = url.Values{"db": {database}, "rp": {policy}, "precision": {"ns"}}.Encode()
	_, err := a.post(ctx, target, "text/plain; charset=utf-8", lines, http.StatusNoContent)
	// The same request would be refused for ever, so send it in halves.
	if half := bytes.LastIndexByte(lines[:len(lines)/2], '\n') + 1; errors.Is(err, errTooLarge) && half > 0 {
		if err = a.write(ctx, database, policy, lines[:half]); err == nil || errors.Is(err, rolling.ErrFull) {
			err = cmp.Or(a.write(ctx, database, policy, lines[half:]), err)
		}
	}
	return err
}

// query runs one statement and returns its rows, as text by column name.
func (a *api) query(ctx context.Context, statement string, params map[string]string) ([]map[string]string, error) {
	form := url.Values{"q": {statement}}
	if params != nil {
		encoded, err := json.Marshal(params)
		if err != nil {
			return nil, err
		}
		form.Set("params", string(encoded))
	}
	body, err := a.post(ctx, a.base.JoinPath("query"), "application/x-www-form-urlencoded", []byte(form.Encode()), http.StatusOK)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Results []struct {
			Error  string
			Series []struct {
				Columns []string
				Values  [][]json.RawMessage
			}
		}
	}
	if json.Unmarshal(body, &reply) != nil || len(reply.Results) != 1 {
		return nil, fmt.Errorf("the reply is not InfluxDB's; check the URL: %.200q", body)
	}
	result := reply.Results[0]
	if result.Error != "" {
		return nil, explain(result.Error)
	}
	var rows []map[string]string
	for _, series := range result.Series {
		for _, values := range series.Values {
			row := map[string]string{}
			for i, value := range values[:min(len(values), len(series.Columns))] {
				row[series.Columns[i]] = strings.Trim(string(value), `"`)
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// laterVersion matches the versions that are refused, and captures their first number.
var laterVersion = regexp.MustCompile(`^v?([2-9])\.`)

// send makes a request, and refuses a server that says it is not InfluxDB 1.
func (a *api) send(ctx context.Context, method string, target *url.URL, contentType string, body []byte) (*reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	if a.username != "" || a.password != "" {
		request.SetBasicAuth(a.username, a.password)
	}
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if version := laterVersion.FindStringSubmatch(response.Header.Get("X-Influxdb-Version")); version != nil {
		return nil, unsupported("InfluxDB " + version[1])
	}
	if strings.HasPrefix(strings.ToLower(response.Header.Get("X-Influxdb-Build")), "cloud") { // it has no version
		return nil, unsupported("InfluxDB Cloud, which is InfluxDB 2 or 3")
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	return &reply{response.StatusCode, response.Status, text}, err
}

type reply struct {
	code   int
	status string
	text   []byte
}

func unsupported(server string) error {
	return fmt.Errorf("%w: the server is %s; a bucket there that keeps too little would make counts too low without a word, "+
		"so use InfluxDB 1 or another store", rolling.ErrInvalidConfig, server)
}

func (a *api) post(ctx context.Context, target *url.URL, contentType string, body []byte, want int) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	if !a.pinged.Load() { // InfluxDB 3 names its version only there
		if _, err := a.send(ctx, http.MethodGet, a.base.JoinPath("ping"), contentType, nil); err != nil {
			return nil, err
		}
	}
	response, err := a.send(ctx, http.MethodPost, target, contentType, body)
	if err != nil {
		return nil, err
	}
	if response.code == want {
		a.pinged.Store(true)
		return response.text, nil
	}
	if response.code == http.StatusRequestEntityTooLarge {
		return nil, fmt.Errorf("%w: raise the server's max-body-size, or its proxy's, above %d bytes", errTooLarge, len(body))
	}
	var failure struct{ Error string }
	if json.Unmarshal(response.text, &failure) != nil || failure.Error == "" {
		return nil, fmt.Errorf("%s, and the reply is not InfluxDB 1's; check the URL: %.200q", response.status, response.text)
	}
	return nil, fmt.Errorf("%s: %w", response.status, explain(failure.Error))
}

// explain turns the server's message into an error that says what to do.
func explain(message string) error {
	switch {
	case strings.Contains(message, "database not found"), strings.Contains(message, "retention policy not found"):
		return fmt.Errorf("%w: call Setup (%s)", ErrNotSetUp, message)
	case strings.Contains(message, "beyond retention policy"), strings.Contains(message, "outside retention policy"):
		return fmt.Errorf("%w: events are too old for the server's retention policy; call Setup, and check both clocks (%s)",
			rolling.ErrInvalidConfig, message)
	case strings.Contains(message, "max-series-per-database"), strings.Contains(message, "max-values-per-tag"):
		return fmt.Errorf("%w: use fewer scopes, or raise the server's limit (%s)", rolling.ErrFull, message)
	case strings.Contains(message, "max-select-"), strings.Contains(message, "query-timeout"):
		return fmt.Errorf("%s; shorten the window, or raise that limit on the server: a count reads up to 256 series a namespace", message)
	}
	return errors.New(message)
}
