package android.content.res;

import android.os.ParcelFileDescriptor;
import java.io.Closeable;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;

/** Stands in for Android's on a desktop JVM. */
public final class AssetFileDescriptor implements Closeable {
    private final FileInputStream file;
    private final long offset;
    private final long length;

    AssetFileDescriptor(File apk, long offset, long length) throws IOException {
        this.file = new FileInputStream(apk);
        this.offset = offset;
        this.length = length;
    }

    public ParcelFileDescriptor getParcelFileDescriptor() throws IOException {
        return new ParcelFileDescriptor(file.getFD());
    }

    public long getStartOffset() {
        return offset;
    }

    public long getLength() {
        return length;
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
