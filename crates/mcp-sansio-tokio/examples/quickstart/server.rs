//! A small MCP server on stdio, with one tool.

use std::io::{self, Write};

use serde_json::{Value, json};

/// Answers requests until stdin ends.
pub(crate) fn serve() -> io::Result<()> {
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let Some(id) = request.get("id") else { continue };
        let response = match answer(request["method"].as_str(), &request["params"]) {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err((code, message)) => {
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
            }
        };
        writeln!(io::stdout(), "{response}")?;
    }
    Ok(())
}

fn answer(method: Option<&str>, params: &Value) -> Result<Value, (i32, &'static str)> {
    match method {
        Some("initialize") => Ok(json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "quickstart", "version": "1.0.0"},
        })),
        Some("ping") => Ok(json!({})),
        Some("tools/list") => Ok(json!({"tools": [{
            "name": "add",
            "description": "Adds two numbers",
            "inputSchema": {
                "type": "object",
                "properties": {"a": {"type": "number"}, "b": {"type": "number"}},
                "required": ["a", "b"],
            },
        }]})),
        Some("tools/call") if params["name"] == "add" => {
            let [a, b] = ["a", "b"].map(|name| params["arguments"][name].as_f64());
            let (a, b) = a.zip(b).ok_or((-32602, "a and b must be numbers"))?;
            Ok(json!({"content": [{"type": "text", "text": (a + b).to_string()}]}))
        }
        Some("tools/call") => Err((-32602, "Unknown tool")),
        _ => Err((-32601, "Method not found")),
    }
}
