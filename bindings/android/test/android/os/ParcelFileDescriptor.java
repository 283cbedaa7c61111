package android.os;

import java.io.FileDescriptor;
import java.lang.reflect.Field;

/** Stands in for Android's on a desktop JVM, which has to open java.io to reflection. */
public final class ParcelFileDescriptor {
    private final FileDescriptor descriptor;

    public ParcelFileDescriptor(FileDescriptor descriptor) {
        this.descriptor = descriptor;
    }

    public int getFd() throws ReflectiveOperationException {
        Field number = FileDescriptor.class.getDeclaredField("fd");
        number.setAccessible(true);
        return number.getInt(descriptor);
    }
}
