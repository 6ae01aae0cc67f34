export const HELP = `Usage:
  toolcell run [FILE|-] [options]       Run a script that calls the tools of your MCP servers
  toolcell tools [QUERY] [--config F]   List those tools, or search them
  toolcell tools --types [--config F]   Print a .d.ts file for completion in an editor
  toolcell --help | --version

Options:
  --config F     An mcpServers JSON file or a YAML profile
                 (default: config.yaml in $TOOLCELL_HOME, or in ~/.toolcell)
  --dialect D    codemode (default) or exec
  --input k=v    Give the script inputs.k; may be repeated
  --yes          Approve every call that would ask; deny rules still hold
  --json         Print one JSON object: status, content, cellId and calls

Exit codes: 0 success, 1 the script failed, 2 bad usage or config, 130 Ctrl-C

Example:
  echo 'return ALL_TOOLS.length' | toolcell run --config mcp.json
`;
