#!/bin/bash
# Installs the release build, moves the result, and uses it in each way that an app would.
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"
cxx=${CXX:-c++}

DESTDIR="$work/staged" quietly cmake --install "$root/build" --prefix "/opt/some where"
prefix="$work/moved"
mv "$work/staged/opt/some where" "$prefix"
lib=$(dirname "$(find "$prefix" -name libwick.a)")

! grep -rIlF -e "$root/" -e "some where" "$prefix" || fail "those files name the checkout or the first prefix"
for library in cli11 cpuinfo flatbuffers fxdiv highway pthreadpool xnnpack; do
  [[ -s $prefix/share/doc/wick/licenses/$library/LICENSE ]] || fail "the licence of $library is missing"
done
quietly "$prefix/bin/wick" verify "$root/test/fixtures/mlp_xnnpack.bpte"

for header in "$prefix"/include/wick/*.h; do echo "#include <wick/${header##*/}>" >"${header##*/}.cc"; done
quietly "$cxx" -std=c++17 -fsyntax-only -Wall -Wextra -Wpedantic -Wshadow -Werror -I"$prefix/include" ./*.h.cc
echo "ok: each header compiles alone"

# Each part of an exported name, such as wick::Module::load, must be a word of the public headers.
exported=$(nm --dynamic --defined-only --demangle "$lib/libwick.so" | cut -d' ' -f3- | sed -E 's/^[a-zA-Z -]+ (for|to) //')
! grep -vE '^wick(::|_)' <<<"$exported" || fail "libwick.so exports those symbols, which are not wick's"
! grep '^wick::[^(]*Impl::' <<<"$exported" || fail "libwick.so exports those private symbols"
words=$(grep -rhoE '\w+' "$prefix/include/wick" | sort -u)
! sed -E 's/[([<].*//' <<<"$exported" | grep -oE '\w+' | grep -vxF "$words" || fail "libwick.so exports those names"
echo "ok: libwick.so exports only the public API"

check_find_package "$prefix"
! found/app app/main.cc 2>message || fail "the app ran a file that is no model"
grep -q '^error: ' message || fail "the app did not say why it refused a file"

# link PACKAGE ARGUMENTS... As in a Makefile, the backslashes that pkg-config writes keep a path whole.
link() {
  local package=$1
  shift
  PKG_CONFIG_PATH="$lib/pkgconfig" pkg-config --cflags --libs "$package" | quietly xargs "$cxx" "$@"
}
link wick -std=c++17 -fPIC -c app/main.cc
link wick main.o -o shared
check_linkage shared shared
check_app "pkg-config, shared" env LD_LIBRARY_PATH="$lib" ./shared
link wick-static main.o -o static
check_linkage static static
check_app "pkg-config, static" ./static

link wick-static main.o -shared -Wl,--no-undefined -o libapp.so
quietly "$cxx" -L. -lapp -o loader
check_app "the static library in an app's shared one" env LD_LIBRARY_PATH=. ./loader

link wick-static main.o "$root/test/package/other_xnnpack.cc" -o beside
check_app "the static library beside another XNNPACK" ./beside

[[ ! -e $prefix/include/executorch ]] || fail "the ExecuTorch-named headers are in every app's reach"
quietly cmake -S "$root/test/package/extras" -B extras -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
quietly cmake --build extras
quietly extras/ported "$root/test/fixtures/mlp_xnnpack.pte"
echo "ok: wick::core and wick::executorch"

check_chat() {
  [[ $("$1" "$root/test/fixtures/text/chat"{.pte,} 'What is a wick?') == 'A wick is the cord of a candle.' ]] ||
    fail "$1 did not give the model's reply"
}
check_chat extras/chat
quietly cmake extras -DWICK_SHARED=ON
quietly cmake --build extras --target chat
check_linkage shared extras/chat
check_chat extras/chat
link wick-text-static -std=c++17 "$root/test/package/extras/chat.cc" -o chat
check_chat ./chat
! nm --dynamic --defined-only --demangle "$lib/libwick_text.so" | cut -d' ' -f3- |
  grep -vE '^(wick_|wick::text::(Tokenizer|Conversation|Transcriber)::)' || fail "libwick_text.so exports those symbols"
echo "ok: wick::text, static and shared"

quietly cmake -S "$root/test/promises/0.1" -B promises -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
quietly cmake --build promises
quietly ctest --test-dir promises --no-tests=error --output-on-failure
echo "ok: wick_embed(), and the programs that were written against 0.1"
