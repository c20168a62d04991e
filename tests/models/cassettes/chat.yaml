interactions:
- request:
    body: '{"model":"a-local-model","messages":[{"role":"system","content":"Repair."},{"role":"user","content":"a.c:1:
      error"}],"logprobs":true,"tools":[{"type":"function","function":{"name":"read","description":"Reads
      a file.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}}}],"return_token_ids":true}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1/v1/chat/completions
  response:
    body:
      string: '{"prompt_token_ids": [1, 2, 3], "choices": [{"finish_reason": "stop",
        "token_ids": [4, 5], "logprobs": {"content": [{"token": "a", "logprob": -0.5},
        {"token": "b", "logprob": -0.25}]}, "message": {"content": null, "reasoning":
        "Look first.", "tool_calls": [{"id": "call_1", "function": {"name": "read",
        "arguments": "{\"path\": \"a.c\"}"}}]}}], "usage": {"prompt_tokens": 1000,
        "prompt_tokens_details": {"cached_tokens": 600}, "completion_tokens": 100}}'
    headers:
      Content-Type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"a-local-model","messages":[{"role":"system","content":"Repair."},{"role":"user","content":"a.c:1:
      error"},{"role":"assistant","content":"","reasoning":"Look first.","tool_calls":[{"id":"call_1","type":"function","function":{"name":"read","arguments":"{\"path\":\"a.c\"}"}}]},{"role":"tool","content":"int
      a","tool_call_id":"call_1"}],"logprobs":true,"response_format":{"type":"json_schema","json_schema":{"name":"answer","schema":{"type":"object","properties":{"accept":{"type":"boolean"}},"required":["accept"]}}},"tools":[{"type":"function","function":{"name":"read","description":"Reads
      a file.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}}}],"return_token_ids":true}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1/v1/chat/completions
  response:
    body:
      string: '{"choices": [{"finish_reason": "stop", "message": {"content": "{\"accept\":
        true}"}}]}'
    headers:
      Content-Type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
version: 1
