#!/bin/bash
# kotlin_check.sh CACHE
# Compiles bindings/android and examples/android against Android's classes, with no Gradle. Runs their tests on a
# desktop JVM, with the shared libraries in build/lib, and then ktlint.
set -euo pipefail
cd "$(dirname "$0")/.."
cache=$1
source=bindings/android
build=$PWD/build/kotlin

fail() {
  echo "error: $1" >&2
  exit 1
}

# Debian 12 lacks this package, but its mirrors have it for a later release.
fetch_android_jar() (
  work=$(mktemp -d "$cache/android.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  # shellcheck disable=SC2016 # These are apt's variables.
  mirror=$(apt-get indextargets --format '$(REPO_URI) $(LABEL)' | awk '$2 == "Debian" && !seen++ { print $1 }')
  [[ -n $mirror ]] || fail "apt knows no Debian mirror. Run apt-get update, or put an android.jar at $android."
  /usr/lib/apt/apt-helper -qq -o "APT::Sandbox::User=$(id -un)" download-file \
    "${mirror}pool/main/a/android-framework-23/libandroid-23-java_6.0.1+r72-6_all.deb" "$work/android.deb" \
    SHA256:8af1b6df556971dda0a6da3536ea526a838e0c363afcdd454213d8bce94793e3
  dpkg -x "$work/android.deb" "$work"
  mv "$work/usr/share/java/com.android.android-23.jar" "$android"
)

tools/need.sh g++
[[ -f /usr/share/java/junit4.jar && -f /usr/share/java/gson.jar ]] || tools/need.sh junit4 libgoogle-gson-java
tools/conda.sh "$cache/kotlin" kotlin=2.3.20
tools/conda.sh "$cache/ktlint" ktlint=1.8.0
android=$cache/android-23.jar
[[ -f $android ]] || fetch_android_jar

export JAVA_HOME=$cache/kotlin/lib/jvm LC_ALL=C.UTF-8
PATH=$JAVA_HOME/bin:$PATH
# These runs are too short for the JVM's second compiler to pay.
quick=(-Xmx1g -XX:TieredStopAtLevel=1 -XX:+UseSerialGC --sun-misc-unsafe-memory-access=allow)
kotlin=$cache/kotlin/libexec/kotlin
jars=$kotlin/lib
libraries=$jars/kotlin-stdlib.jar:$jars/kotlin-test.jar:$jars/kotlin-test-junit.jar
libraries+=:/usr/share/java/junit4.jar:/usr/share/java/gson.jar
rm -rf "$build"
mkdir -p "$build"

for name in wick wick_text; do
  "${CXX:-c++}" -std=c++17 -shared -fPIC -Wall -Wextra -Wshadow -Werror -o "$build/lib${name}_jni.so" \
    "$source/jni/${name}_jni.cc" -I{api,runtime,text}/include -isystem "$JAVA_HOME"/include \
    -isystem "$JAVA_HOME/include/linux" -Lbuild/lib "-l$name" -lwick "-Wl,-rpath,$PWD/build/lib,--no-undefined"
done

# compile MODULE CLASSPATH ARGUMENTS...
compile() {
  JAVA_OPTS=${quick[*]} "$kotlin/bin/kotlinc" -Werror -module-name "$1" -d "$build/$1" -classpath "$2" "${@:3}"
}
# Without the JDK, what an old Android lacks is an error. The language is that of the oldest Gradle plugin 9.
for_android=(-no-jdk -language-version 2.2 -Xexplicit-api=strict)
compile wick "$android" "${for_android[@]}" $source/wick/src
compile text "$android:$build/wick" "${for_android[@]}" $source/wick-text/src examples/android/src

# The stand-ins for Android's assets come first.
mapfile -t stand_ins < <(find $source/test/android -name '*.java')
javac -Werror -d "$build/test" "${stand_ins[@]}"
classes=$build/test:$build/wick:$build/text:$libraries
compile test "$classes" -Xfriend-paths="$build/text" $source/test/wick
javac -Werror -d "$build/test" -classpath "$classes" $source/test/wick/*.java

mapfile -t tests < <(basename -a $source/test/wick/*Test.* | sed 's/\(.*\)\..*/wick.\1/')
java -Xcheck:jni --enable-native-access=ALL-UNNAMED --add-opens java.base/java.io=ALL-UNNAMED \
  -Djava.library.path="$build" -classpath "$classes" org.junit.runner.JUnitCore "${tests[@]}" 2>&1 | tee "$build/log"
! grep -qi warning "$build/log" || fail "the JVM has warned of a misuse of JNI"

java "${quick[@]}" -jar "$cache/ktlint/libexec/ktlint/ktlint-cli-all.jar" --relative \
  {$source,examples/android}/'**/*.'{kt,kts} '!**/build/**'
