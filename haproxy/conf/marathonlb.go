package conf

// MarathonLBTemplate takes the place of DefaultTemplate under marathon-lb's command line.
// It has marathon-lb's timeouts and options, but not its TLS 1.1.
const MarathonLBTemplate = `global
  fd-hard-limit 200000
  ssl-default-bind-options ssl-min-ver TLSv1.2

defaults
  retries 3
  backlog 10000
  timeout connect 3s
  timeout client 30s
  timeout server 30s
  timeout tunnel 1h
  timeout http-request 15s
  timeout http-keep-alive 1s
  timeout queue 30s
  timeout tarpit 60s
  option redispatch 1
  option http-server-close
  option dontlognull
`
