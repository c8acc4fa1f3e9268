#!/usr/bin/env bash
# One user's visit. It needs DATABASE_URL, with `migrations/` applied.
set -euo pipefail
export PORT=${PORT:-3000}
cargo build --quiet
"${CARGO_TARGET_DIR:-target}/debug/notes-service" &
trap 'kill $!' EXIT

ask() {
    curl --silent --fail --noproxy '*' --retry 30 --retry-delay 1 --retry-connrefused \
        --request "$1" "http://127.0.0.1:$PORT$2" "${@:3}"
}
account="{\"name\": \"${SMOKE_USER:-ann}\", \"password\": \"${SMOKE_PASSWORD:-correct horse}\"}"
ask POST /users --json "$account"
session="Authorization: Bearer $(ask POST /sessions --json "$account" | cut -d '"' -f 4)"
id=$(ask POST /notes --header "$session" --json '{"text": "Buy tea"}' | cut -d '"' -f 4)
ask GET /notes --header "$session"
ask GET "/notes/$id" --header "$session"
ask DELETE "/notes/$id" --header "$session"
