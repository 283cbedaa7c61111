# The JNI library looks this up by name.
-keep class wick.text.Native { *; }
