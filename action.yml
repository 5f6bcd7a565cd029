name: evalsieve
description: Block a pull request that makes an LLM feature worse, and say why in one comment.
branding:
  icon: filter
  color: purple

inputs:
  config:
    description: The config, or its folder.
    default: .
  base:
    description: The revision to compare with. By default, the event's base.
    default: ""
  args:
    description: More options for `evalsieve check`, split at spaces.
    default: ""
  token:
    description: Fetches the base, and posts the comment and the status.
    default: ${{ github.token }}
  author:
    description: Who the token posts as. Needed only for a GitHub App's token.
    default: ""
  report-url:
    description: Where the comment links to for the full report. By default, the run's page.
    default: ""
  python:
    description: Python 3.11 or newer, to install evalsieve with. By default the job's, or the system's if that is too old.
    default: ""
  extras:
    description: Any of azure, bedrock and vertex, split at spaces, to sign in to that cloud without an API key.
    default: ""

outputs:
  verdict:
    description: pass, fail or error.
    value: ${{ steps.publish.outputs.verdict }}
  exit-code:
    description: 0, 1 or 2, for the same three verdicts.
    value: ${{ steps.publish.outputs.exit-code }}
  headline:
    description: The verdict and its main reason, on one line.
    value: ${{ steps.publish.outputs.headline }}
  comment-url:
    description: The comment, if there is one.
    value: ${{ steps.publish.outputs.comment-url }}
  report:
    description: The folder that holds result.json, report.html and junit.xml.
    value: ${{ steps.install.outputs.report }}

runs:
  using: composite
  steps:
    # Into an environment of its own, which stays off PATH, so the job's Python is unchanged.
    - name: Install evalsieve
      id: install
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        home=$(mktemp -d "$RUNNER_TEMP/evalsieve.XXXXXX")
        if [ -z "$PYTHON" ]; then
          for PYTHON in python3 /usr/bin/python3 python3.14 python3.13 python3.12 python3.11 ""; do
            if "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then break; fi
          done
        fi
        [ -n "$PYTHON" ] || { echo "::error::evalsieve needs Python 3.11 or newer. Give one as the input python."; exit 2; }
        "$PYTHON" -m venv "$home/venv"
        pip=("$home/venv/bin/pip" install --quiet --disable-pip-version-check)
        "${pip[@]}" --require-hashes -r "$GITHUB_ACTION_PATH/requirements.lock"
        for extra in ${EXTRAS//,/ }; do
          case $extra in
            azure | bedrock | vertex) ;;
            *) echo "::error::evalsieve has no extra '$extra'. Give extras any of azure, bedrock and vertex."; exit 2 ;;
          esac
          "${pip[@]}" --require-hashes -r "$GITHUB_ACTION_PATH/requirements-$extra.lock"
        done
        "${pip[@]}" --no-deps "$GITHUB_ACTION_PATH"
        echo "program=$home/venv/bin/evalsieve" >>"$GITHUB_OUTPUT"
        echo "report=$home/report" >>"$GITHUB_OUTPUT"

    - name: Check
      id: check
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        ACTION_PROGRAM: ${{ steps.install.outputs.program }}
        ACTION_REPORT: ${{ steps.install.outputs.report }}
        ACTION_CONFIG: ${{ inputs.config }}
        ACTION_BASE: ${{ inputs.base }}
        ACTION_ARGS: ${{ inputs.args }}
      run: |
        set -o noglob
        code=0
        "$ACTION_PROGRAM" check --config "$ACTION_CONFIG" ${ACTION_BASE:+--base "$ACTION_BASE"} $ACTION_ARGS \
          --json "$ACTION_REPORT/result.json" --html "$ACTION_REPORT/report.html" \
          --junit "$ACTION_REPORT/junit.xml" || code=$?
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"

    # Also after a timeout, so that an earlier green comment does not stay.
    - name: Publish
      id: publish
      if: always() && steps.install.outcome == 'success'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        ACTION_PROGRAM: ${{ steps.install.outputs.program }}
        ACTION_REPORT: ${{ steps.install.outputs.report }}
        ACTION_CONFIG: ${{ inputs.config }}
        ACTION_AUTHOR: ${{ inputs.author }}
        ACTION_REPORT_URL: ${{ inputs.report-url }}
      run: |
        "$ACTION_PROGRAM" publish "$ACTION_REPORT/result.json" --config "$ACTION_CONFIG" \
          --author "$ACTION_AUTHOR" --report-url "$ACTION_REPORT_URL"

    # A dry run exits 0 but is published as "could not run", so both codes count.
    - name: Fail unless it passed
      shell: bash
      env:
        CHECKED: ${{ steps.check.outputs.exit-code }}
        PUBLISHED: ${{ steps.publish.outputs.exit-code }}
      run: |
        [ "$CHECKED" = 0 ] || exit "${CHECKED:-2}"
        exit "${PUBLISHED:-2}"
