#!/usr/bin/env bash
# A real chat model (SmolLM2 Instruct) behind a real server (Ollama) on 127.0.0.1.
# Installs what is missing and waits until ready. Serves /v1/chat/completions and /v1/messages.
# usage: start-model.sh [stop]      env: ROOT PORT SIZE (360M or 135M) THREADS
# Keep THREADS=1 on shared cores: two threads under load are ten times slower.
# Exits 3 if Ollama or the model cannot be downloaded.
set -euo pipefail
HERE=$(cd "$(dirname "$0")" && pwd)
ROOT=${ROOT:-${TMPDIR:-/tmp}/evalsieve-live} PORT=${PORT:-18434} SIZE=${SIZE:-360M} THREADS=${THREADS:-1}
BIN=$ROOT/ollama/bin/ollama NAME=SmolLM2-$SIZE-Instruct ALIAS=smollm2-${SIZE,,}
PID=$ROOT/model-$PORT.pid LOG=$ROOT/model-$PORT.log GGUF=$ROOT/models/$NAME.gguf URL=http://127.0.0.1:$PORT
alive() { [ -f "$PID" ] && grep -qaF "$BIN" "/proc/$(cat "$PID")/cmdline" 2>/dev/null; }
if [ "${1:-}" = stop ]; then
  if alive; then kill "$(cat "$PID")"; for _ in $(seq 100); do alive || break; sleep .1; done; fi
  rm -f "$PID"; exit
fi
alive && { echo "$URL/v1 model=$ALIAS"; exit; }
mkdir -p "$ROOT/models" "$ROOT/ollama-home"
[ -x "$BIN" ] || micromamba create -q -y -p "$ROOT/ollama" -c conda-forge 'ollama=*=cpu*' || exit 3
if [ ! -f "$GGUF" ]; then
  python3 -m venv "$ROOT/venv"
  "$ROOT/venv/bin/pip" -q install huggingface_hub gguf safetensors ml_dtypes numpy || exit 3
  HF_HOME=$ROOT/hf HF_HUB_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_UPDATE_CHECK=1 \
    "$ROOT/venv/bin/python" "$HERE/to_gguf.py" "HuggingFaceTB/$NAME" "$GGUF"
fi
OLLAMA=(env HOME="$ROOT/ollama-home" OLLAMA_HOST="127.0.0.1:$PORT" OLLAMA_NO_CLOUD=1 OLLAMA_KEEP_ALIVE=-1
  OLLAMA_NUM_PARALLEL=4 OLLAMA_CONTEXT_LENGTH=1024 "$BIN")
nohup "${OLLAMA[@]}" serve </dev/null >"$LOG" 2>&1 &
echo $! >"$PID"
up=
for _ in $(seq 600); do
  sleep .1; kill -0 "$(cat "$PID")" 2>/dev/null || break
  curl -sf --noproxy '*' "$URL/api/version" >/dev/null && { up=1; break; }
done
[ -n "$up" ] || { tail -20 "$LOG" >&2; exit 1; }
# The model's own template has no tool calls; tools.gotmpl adds them.
printf 'FROM %s\nPARAMETER num_thread %s\nPARAMETER repeat_penalty 1.0\nTEMPLATE """%s\n"""\n' \
  "$GGUF" "$THREADS" "$(cat "$HERE/tools.gotmpl")" >"$ROOT/models/$ALIAS.Modelfile"
"${OLLAMA[@]}" create "$ALIAS" -f "$ROOT/models/$ALIAS.Modelfile" >"$LOG.create" 2>&1 || { cat "$LOG.create" >&2; exit 1; }
curl -sf --noproxy '*' "$URL/api/generate" -d "{\"model\":\"$ALIAS\"}" >/dev/null  # load it now
echo "$URL/v1 model=$ALIAS"
