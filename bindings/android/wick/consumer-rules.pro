# The JNI libraries look these up by name.
-keep class wick.internal.Native { *; }
-keep class wick.internal.RawValue { *; }
-keep class wick.internal.Failures { *; }

# These keep alive the buffers that native code points to. R8 would drop a field that the app never reads.
-keepclassmembers class wick.internal.Handle { <fields>; }
-keepclassmembers class wick.Session$Borrowed { <fields>; }
