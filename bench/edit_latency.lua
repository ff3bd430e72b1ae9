-- Run by edit_latency.py, which sets PLAN. For each kernel it prints the seconds of one whole
-- `cutriage lint`, and those from an edit in Neovim to the diagnostics for it.

local plan = vim.fn.json_decode(vim.env.PLAN)
local published
local client = vim.lsp.start_client({
  cmd = plan.lsp,
  root_dir = vim.fn.getcwd(),
  flags = { debounce_text_changes = 0 },
  handlers = { ['textDocument/publishDiagnostics'] = function(_, result) published = result end },
})

local function seconds(action)
  local start = vim.loop.hrtime()
  action()
  return (vim.loop.hrtime() - start) / 1e9
end

local function until_diagnostics(action)
  return seconds(function()
    published = nil
    action()
    local function is_current()
      return published
        and published.uri == vim.uri_from_bufnr(0)
        and published.version == vim.lsp.util.buf_versions[vim.fn.bufnr()]
    end
    assert(vim.wait(600000, is_current, 1), 'no diagnostics came')
  end)
end

local function type_a_line()
  vim.api.nvim_buf_set_lines(0, -1, -1, false, { '// ' .. vim.loop.hrtime() })
end

for _, kernel in ipairs(plan.kernels) do
  vim.cmd('silent edit! ' .. vim.fn.fnameescape(kernel))
  vim.bo.readonly = false
  -- This also warms the front end and records the task.
  until_diagnostics(function() vim.lsp.buf_attach_client(0, client) end)
  local command = vim.list_extend(vim.deepcopy(plan.lint), { kernel })
  local lint = seconds(function() vim.fn.system(command) end)
  io.stdout:write(lint, ' ', until_diagnostics(type_a_line), '\n')
  vim.cmd('bwipeout!')
end
vim.cmd('qall!')
