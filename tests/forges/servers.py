"""Strict stand-ins for GitHub and GitLab on loopback. They refuse what the real services refuse."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "forge-token-0123456789"
HEAD = "a" * 40
BOT = "github-actions[bot]"


class Server:
    """Subclasses list `routes` of (method, pattern, handler's name). A handler returns (status, body, headers)."""

    routes = ()

    def __init__(self, port=0):
        self.requests, self.comments, self.statuses = [], [], []
        self.faults = []  # (method, part of the path, reply, whether the request takes effect), each used once
        self.threads, self.patches = [], {}  # on the diff; and its hunks, by path
        self.head, self.author, self.read_only = HEAD, "author", False
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                raw = self.rfile.read(int(self.headers.get("Content-Length") or 0))
                status, body, *headers = owner.handle(self.command, self.path, self.headers, raw)
                data = json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(data), **(headers[0] if headers else {})}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def handle(self, method, target, headers, raw):
        self.requests.append((method, target))
        fault = next((f for f in self.faults if f[0] == method and f[1] in target), None)
        if fault:
            self.faults.remove(fault)
        reply = self._route(method, target, headers, raw) if not fault or fault[3] else None
        return fault[2] if fault else reply

    def _route(self, method, target, headers, raw):
        if not self.is_authorized(headers):
            return 401, {"message": "Bad credentials"}
        if method != "GET" and self.read_only:
            return 403, {"message": "Resource not accessible by integration"}
        if raw and headers["Content-Type"] != "application/json":
            return 415, {"message": "Unsupported Media Type"}
        url = urlsplit(target)
        for verb, pattern, name in self.routes:
            if verb == method and (match := re.fullmatch(pattern, url.path)):
                return getattr(self, name)(
                    json.loads(raw) if raw else dict(parse_qsl(url.query, True)), *match.groups()
                )
        return 404, {"message": "Not Found"}

    def page(self, rows, query, default):
        size, number = min(int(query.get("per_page", default)), 100), int(query.get("page", 1))
        more = (
            {"Link": f'<{self.url}/elsewhere?page={number + 1}>; rel="next"'} if rows[size * number :] else {}
        )
        return 200, rows[size * (number - 1) : size * number], more

    def get_user(self, _):
        return (200, self.user) if self.user else (403, {"message": "Resource not accessible by integration"})

    def edit(self, payload, number):
        if problem := self.too_long(payload["body"]):
            return problem
        comment = next(comment for comment in self.comments if comment["id"] == int(number))
        comment["body"] = payload["body"]
        return 200, comment

    def lines_in_diff(self, path):
        """Each line that can be commented on, with its old number if it is unchanged."""
        lines = {}
        for old, new, body in re.findall(r"@@ -(\d+)\S* \+(\d+).*\n([^@]*)", self.patches.get(path, "")):
            old, new = int(old), int(new)
            for sign in (line[:1] for line in body.splitlines()):
                lines |= {} if sign == "-" else {new: old if sign == " " else None}
                old, new = old + (sign != "+"), new + (sign != "-")
        return lines

    def state(self, name="evalsieve"):
        return next((status["state"] for status in reversed(self.statuses) if status["name"] == name), None)

    @property
    def body(self):
        (comment,) = self.comments
        return comment["body"]


class GitHub(Server):
    """As GitHub Enterprise serves it, under /api/v3."""

    _repo = "/api/v3/repos/acme/shop"
    routes = (
        ("GET", "/api/v3/user", "get_user"),
        ("GET", _repo, "get_repository"),
        ("GET", _repo + "/pulls", "list_pulls"),
        ("GET", _repo + "/pulls/7", "get_pull"),
        ("GET", _repo + "/issues/7/comments", "list_comments"),
        ("POST", _repo + "/issues/7/comments", "create"),
        ("PATCH", _repo + r"/issues/comments/(\d+)", "edit"),
        ("GET", _repo + "/pulls/7/files", "list_files"),
        ("GET", _repo + "/pulls/7/comments", "list_threads"),
        ("POST", _repo + "/pulls/7/comments", "start_thread"),
        ("PATCH", _repo + r"/pulls/comments/(\d+)", "edit_thread"),
        ("DELETE", _repo + r"/pulls/comments/(\d+)", "delete_thread"),
        ("POST", _repo + "/statuses/([0-9a-f]{40})", "set_status"),
        ("GET", _repo + "/collaborators/([^/]+)/permission", "get_permission"),
        ("GET", _repo + "/rules/branches/main", "list_rules"),
        ("GET", _repo + "/branches/main", "get_branch"),
        ("GET", _repo + "/branches/main/protection", "get_protection"),
    )

    def __init__(self, port=0):
        super().__init__(port)
        self.user, self.login, self.head_repository = None, BOT, "outsider/shop"
        self.permissions = {"author": "write", "reviewer": "write", "visitor": "read"}
        self.rules, self.classic = [], None

    def is_authorized(self, headers):
        return headers["Authorization"] == f"Bearer {TOKEN}" and headers["User-Agent"]

    def too_long(self, body):
        return len(body) > 65_536 and (422, {"message": "Body is too long (maximum is 65536 characters)"})

    def add(self, login, body):
        number = len(self.comments) + 1
        url = f"{self.url}/acme/shop/pull/7#issuecomment-{number}"
        self.comments.append(
            {"id": number, "body": body, "user": login and {"login": login}, "html_url": url}
        )
        return self.comments[-1]

    def create(self, payload):
        return self.too_long(payload["body"]) or (201, self.add(self.login, payload["body"]))

    def list_comments(self, query):
        return self.page(self.comments, query, 30)

    def list_files(self, query):
        return self.page(
            [{"filename": path, "patch": patch} for path, patch in self.patches.items()], query, 30
        )

    def list_threads(self, query):
        return self.page(self.threads, query, 30)

    def start_thread(self, payload):
        lines = range(payload.get("start_line", payload["line"]), payload["line"] + 1)
        if payload.get("start_line") == payload["line"] or payload["commit_id"] != self.head:
            return 422, {"message": "Validation Failed"}
        if payload["side"] != "RIGHT" or not set(lines) <= set(self.lines_in_diff(payload["path"])):
            return 422, {"message": "pull_request_review_thread.line must be part of the diff"}
        self.threads.append({**payload, "id": len(self.requests), "user": {"login": self.login}})
        return 201, self.threads[-1]

    def edit_thread(self, payload, number):
        thread = next(thread for thread in self.threads if thread["id"] == int(number))
        thread["body"] = payload["body"]
        return 200, thread

    def delete_thread(self, _, number):
        self.threads = [thread for thread in self.threads if thread["id"] != int(number)]
        return 200, {}

    def get_pull(self, _):
        head = {"sha": self.head, "repo": {"full_name": self.head_repository}}
        return 200, {"number": 7, "head": head, "user": {"login": self.author}}

    def list_pulls(self, query):
        return self.page([self.get_pull(query)[1]] * (query["head"] == "outsider:topic"), query, 30)

    def set_status(self, payload, commit):
        said = payload.get("description", "")
        if payload["state"] not in ("error", "failure", "pending", "success") or len(said) > 140:
            return 422, {"message": "Validation Failed"}
        if any(ord(letter) > 0xFFFF for letter in said):
            return 422, {"message": "description doesn't accept 4-byte Unicode"}
        self.statuses.append({**payload, "name": payload["context"], "commit": commit})
        return 201, payload

    def get_permission(self, _, login):
        return (200, {"permission": self.permissions[login]}) if login in self.permissions else (404, {})

    def get_repository(self, _):
        return 200, {"full_name": "acme/shop", "default_branch": "main"}

    def list_rules(self, query):
        return self.page(self.rules, query, 30)

    def get_branch(self, _):
        checks = {"contexts": self.classic or [], "checks": []}
        protection = {"enabled": self.classic is not None, "required_status_checks": checks}
        return 200, {"protected": bool(self.rules or self.classic), "protection": protection}

    def get_protection(self, _):
        return 403, {"message": "Resource not accessible by integration"}


class GitLab(Server):
    _project = "/api/v4/projects/(?:42|acme%2Fshop)"
    routes = (
        ("GET", "/api/v4/user", "get_user"),
        ("GET", _project, "get_project"),
        ("GET", _project + "/members/all", "list_members"),
        ("GET", _project + "/merge_requests/7", "get_merge_request"),
        ("GET", _project + "/merge_requests/7/notes", "list_notes"),
        ("POST", _project + "/merge_requests/7/notes", "create"),
        ("PUT", _project + r"/merge_requests/7/notes/(\d+)", "edit"),
        ("GET", _project + "/merge_requests/7/diffs", "list_diffs"),
        ("GET", _project + "/merge_requests/7/discussions", "list_threads"),
        ("POST", _project + "/merge_requests/7/discussions", "start_thread"),
        ("PUT", _project + r"/merge_requests/7/discussions/(\w+)", "resolve_thread"),
        ("PUT", _project + r"/merge_requests/7/discussions/(\w+)/notes/(\d+)", "edit_thread"),
        ("POST", _project + "/statuses/([0-9a-f]{40})", "set_status"),
    )

    def __init__(self):
        super().__init__()
        self.user, self.quick_actions = {"username": "project_42_bot"}, []
        self.project = {"default_branch": "main", "only_allow_merge_if_pipeline_succeeds": False}

    def is_authorized(self, headers):
        return headers["PRIVATE-TOKEN"] == TOKEN

    def too_long(self, body):
        self.quick_actions += re.findall(r"^/\w+", body, re.MULTILINE)
        return len(body) > 1_000_000 and (400, {"message": "Note is too long"})

    def add(self, login, body, system=False):
        note = {"id": len(self.comments) + 1, "body": body, "author": {"username": login}, "system": system}
        self.comments.append(note)
        return note

    def create(self, payload):
        return self.too_long(payload["body"]) or (201, self.add(self.user["username"], payload["body"]))

    def list_notes(self, query):
        return self.page(self.comments[::-1], query, 20)

    def get_merge_request(self, _):
        return 200, {"iid": 7, "sha": self.head, "author": {"username": self.author}, "diff_refs": self.refs}

    @property
    def refs(self):
        return {"base_sha": "b" * 40, "start_sha": "d" * 40, "head_sha": self.head}

    def list_diffs(self, query):
        diffs = [{"old_path": path, "new_path": path, "diff": patch} for path, patch in self.patches.items()]
        return self.page(diffs, query, 20)

    def list_threads(self, query):
        notes = [{"id": f"n{note['id']}", "notes": [note]} for note in self.comments]
        rows = [{"id": str(t["id"]), "notes": [{**t, "author": self.user}]} for t in self.threads]
        return self.page(notes + rows, query, 20)

    def start_thread(self, payload):
        at = payload["position"]
        lines = self.lines_in_diff(at["new_path"])
        is_placed = at["new_line"] in lines and lines[at["new_line"]] == at.get("old_line") and at["old_path"]
        if not (is_placed and self.refs.items() <= at.items() and at["position_type"] == "text"):
            return 400, {"message": '400 Bad request - Note {:line_code=>["must be a valid line code"]}'}
        self.threads.append({**payload, "id": len(self.requests), "resolved": False})
        return self.too_long(payload["body"]) or (201, {})

    def resolve_thread(self, payload, thread):
        next(each for each in self.threads if each["id"] == int(thread))["resolved"] = payload["resolved"]
        return 200, {}

    def edit_thread(self, payload, thread, note):
        next(each for each in self.threads if each["id"] == int(thread) == int(note))["body"] = payload[
            "body"
        ]
        return 200, {}

    def set_status(self, payload, commit):
        if payload["state"] not in ("pending", "running", "success", "failed", "canceled", "skipped"):
            return 400, {"error": "state does not have a valid value"}
        if payload["state"] == "pending" == self.state(payload["name"]):
            return 400, {"message": "Cannot transition status via :enqueue from :pending"}
        self.statuses.append({**payload, "commit": commit})
        return 201, payload

    def list_members(self, query):
        levels = {"author": 30, "reviewer": 30, "reviewer2": 20}
        found = [{"username": n, "access_level": level} for n, level in levels.items() if query["query"] in n]
        return self.page(found, query, 20)

    def get_project(self, _):
        return 200, self.project
