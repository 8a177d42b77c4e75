# shellcheck shell=bash
# Sourced from the repository's root: installs each plugin language's toolchain, and puts it on PATH.
# shellcheck source=.ci/lib.sh
. .ci/lib.sh

[[ -d $(rustc --print target-libdir --target wasm32-wasip2) ]] ||
  rustup target add wasm32-wasip2 || .ci/add-wasip2-target
need_apt clang clang-tidy lld wasi-libc libclang-rt-dev-wasm32
need_python plugins plugins/tests/requirements.txt
need_node
npm install --silent --prefix "$tools/qjs" componentize-qjs@0.5.0 esbuild@0.28.2
PATH=$tools/qjs/node_modules/.bin:$PATH
