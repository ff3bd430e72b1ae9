-- `cutriage lsp` with Neovim's own client: nvim --headless --clean -n -c 'luafile lsp_test.lua'

local KERNEL = {
  '#include <cuda_runtime.h>',
  '__global__ void fill(int *out) { out[threadIdx.x] = 1; }',
  'int main() {',
  '  int *out;',
  '  cudaMalloc(&out, 32 * sizeof(int));',
  '  fill<<<1, 32>>>(out);',
  '}',
}

local function expect(got, wanted)
  assert(vim.deep_equal(got, wanted), debug.traceback(vim.inspect({ got = got, wanted = wanted })))
end

local function expect_text(text, part)
  assert(text:find(part, 1, true), debug.traceback(part .. ' is not in ' .. text))
end

local published, status = nil, nil
local client = vim.lsp.start_client({
  cmd = { 'cutriage', 'lsp' },
  root_dir = vim.fn.getcwd(),
  flags = { debounce_text_changes = 0 },
  on_exit = function(code) status = code end,
  handlers = {
    ['textDocument/publishDiagnostics'] = function(problem, result, context, config)
      vim.lsp.diagnostic.on_publish_diagnostics(problem, result, context, config)
      published = result
    end,
  },
})

--- What the editor shows once the server has answered the action.
local function diagnostics_after(action)
  published = nil
  action()
  local function is_current()
    return published and published.version == vim.lsp.util.buf_versions[vim.fn.bufnr()]
  end
  assert(vim.wait(600000, is_current, 5), 'no diagnostics came')
  return vim.diagnostic.get(0)
end

local function set_lines(first, last, lines)
  vim.api.nvim_buf_set_lines(0, first, last, false, lines)
end

local function with_line(number, text)
  return diagnostics_after(function() set_lines(number - 1, number, { text }) end)
end

local function ask(method, line, more)
  local place = { line = line - 1, character = 2 }
  local params = vim.tbl_extend('force', {
    textDocument = vim.lsp.util.make_text_document_params(),
    position = place,
    range = { start = place, ['end'] = place },
  }, more or {})
  return vim.lsp.buf_request_sync(0, method, params, 600000)[client].result
end

local function a_new_file_is_linted_as_it_is_typed()
  vim.cmd('edit kernel.cu')
  expect(diagnostics_after(function() vim.lsp.buf_attach_client(0, client) end), {})
  expect(diagnostics_after(function() set_lines(0, -1, KERNEL) end), {})
  local found = diagnostics_after(function()
    for threads = 33, 40 do
      set_lines(5, 6, { '  fill<<<1, ' .. threads .. '>>>(out);' })
    end
  end)
  expect({ #found, found[1].lnum, found[1].severity }, { 1, 1, vim.diagnostic.severity.ERROR })
  expect(published.diagnostics[1].code, 'out-of-bounds')
end

local function a_hover_waits_for_the_present_text()
  set_lines(5, 6, { '  fill<<<2, 16>>>(out);' })
  local text = ask('textDocument/hover', 6).contents.value
  expect_text(text, 'grid [2, 1, 1], block [16, 1, 1]')
  expect_text(text, '128 bytes')
  expect(ask('textDocument/hover', 4), nil)
end

local function a_quick_fix_lands_behind_wide_characters()
  local found = with_line(4, '  /* é😀 */ int *out')
  expect(found[1].col, #'  /* é😀 */ int *out')
  local actions = ask('textDocument/codeAction', 4, { context = { diagnostics = {} } })
  expect(diagnostics_after(function()
    vim.lsp.util.apply_workspace_edit(actions[1].edit, 'utf-16')
  end), {})
  expect(vim.fn.getline(4), '  /* é😀 */ int *out;')
end

local function the_projects_files_count_as_they_change()
  expect(#with_line(6, '  fill<<<1, 33>>>(out);'), 1)
  local function with_config(text)
    vim.fn.writefile({ text }, '.cutriage.yaml')
    return diagnostics_after(function() vim.cmd('silent write') end)
  end
  local found = with_config('rules: {out-of-bounds: warning}')
  expect(found[1].severity, vim.diagnostic.severity.WARN)
  expect_text(with_config('rules: {races: off}')[1].message, 'there is no rule races')
  expect(with_config('exclude: [kernel.cu]'), {})
end

local function it_ends_when_it_is_told_to()
  vim.lsp.stop_client(client)
  vim.wait(60000, function() return status ~= nil end, 5)
  expect(status, 0)
end

local passed, problem = pcall(function()
  a_new_file_is_linted_as_it_is_typed()
  a_hover_waits_for_the_present_text()
  a_quick_fix_lands_behind_wide_characters()
  the_projects_files_count_as_they_change()
  it_ends_when_it_is_told_to()
end)
if not passed then io.stderr:write(problem, '\n') end
vim.cmd(passed and 'qall!' or 'cquit!')
