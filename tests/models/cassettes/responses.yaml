interactions:
- request:
    body: '{"model":"gpt-6.2-sol","input":[{"role":"system","content":"Repair."},{"role":"user","content":"a.c:1:
      error"}],"prompt_cache_key":"80f7a60667a54a58","store":false,"tools":[{"type":"function","name":"read","description":"Reads
      a file.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]},"strict":false}]}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1/v1/responses
  response:
    body:
      string: '{"status": "completed", "output": [{"type": "reasoning", "id": "rs_1",
        "summary": [], "encrypted_content": "sealed"}, {"type": "function_call", "call_id":
        "call_1", "name": "read", "arguments": "{\"path\": \"a.c\"}"}], "usage": {"input_tokens":
        1000, "input_tokens_details": {"cached_tokens": 600}, "output_tokens": 100}}'
    headers:
      Content-Type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"gpt-6.2-sol","input":[{"role":"system","content":"Repair."},{"role":"user","content":"a.c:1:
      error"},{"id":"rs_1","summary":[],"type":"reasoning","encrypted_content":"sealed"},{"arguments":"{\"path\":
      \"a.c\"}","call_id":"call_1","name":"read","type":"function_call"},{"type":"function_call_output","call_id":"call_1","output":"int
      a"}],"prompt_cache_key":"80f7a60667a54a58","store":false,"text":{"format":{"type":"json_schema","name":"answer","schema":{"type":"object","properties":{"accept":{"type":"boolean"}},"required":["accept"]},"strict":false}},"tools":[{"type":"function","name":"read","description":"Reads
      a file.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]},"strict":false}]}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1/v1/responses
  response:
    body:
      string: '{"output": [{"type": "message", "role": "assistant", "content": [{"type":
        "output_text", "text": "{\"accept\": true}"}]}]}'
    headers:
      Content-Type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
version: 1
