interactions:
- request:
    body: '{"max_tokens":16000,"messages":[{"role":"user","content":[{"type":"text","text":"a.c:1:
      error"}]}],"model":"claude-sonnet-5-6","cache_control":{"type":"ephemeral"},"system":"Repair.","tools":[{"name":"read","description":"Reads
      a file.","input_schema":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}}]}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1/v1/messages
  response:
    body:
      string: '{"content": [{"type": "thinking", "thinking": "Look first.", "signature":
        "signed"}, {"type": "tool_use", "id": "call_1", "name": "read", "input": {"path":
        "a.c"}}], "stop_reason": "tool_use", "usage": {"input_tokens": 400, "cache_read_input_tokens":
        600, "cache_creation_input_tokens": null, "output_tokens": 100}}'
    headers:
      Content-Type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: '{"max_tokens":16000,"messages":[{"role":"user","content":[{"type":"text","text":"a.c:1:
      error"}]},{"role":"assistant","content":[{"signature":"signed","thinking":"Look
      first.","type":"thinking"},{"id":"call_1","input":{"path":"a.c"},"name":"read","type":"tool_use"}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"call_1","content":"int
      a"}]}],"model":"claude-sonnet-5-6","cache_control":{"type":"ephemeral"},"output_config":{"format":{"type":"json_schema","schema":{"type":"object","properties":{"accept":{"type":"boolean"}},"additionalProperties":false,"required":["accept"]}}},"system":"Repair.","tools":[{"name":"read","description":"Reads
      a file.","input_schema":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}}]}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1/v1/messages
  response:
    body:
      string: '{"content": [{"type": "text", "text": "{\"accept\": true}"}], "stop_reason":
        "end_turn"}'
    headers:
      Content-Type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
version: 1
