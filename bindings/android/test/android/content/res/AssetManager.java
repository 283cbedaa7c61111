package android.content.res;

import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.Set;

/** Stands in for Android's on a desktop JVM. As in an APK, an asset lies in the middle of a file. */
public final class AssetManager {
    private static final int OFFSET = 4100;

    private final Map<String, byte[]> assets;
    private final Set<String> compressed;

    public AssetManager(Map<String, byte[]> assets, Set<String> compressed) {
        this.assets = assets;
        this.compressed = compressed;
    }

    public InputStream open(String name) throws IOException {
        if (!assets.containsKey(name)) throw new FileNotFoundException(name);
        return new ByteArrayInputStream(assets.get(name));
    }

    public AssetFileDescriptor openFd(String name) throws IOException {
        if (!assets.containsKey(name) || compressed.contains(name)) throw new FileNotFoundException(name);
        File apk = File.createTempFile("wick", ".apk");
        apk.deleteOnExit();
        try (FileOutputStream out = new FileOutputStream(apk)) {
            out.write(new byte[OFFSET]);
            out.write(assets.get(name));
            out.write(new byte[OFFSET]);
        }
        return new AssetFileDescriptor(apk, OFFSET, assets.get(name).length);
    }

    public String[] list(String folder) {
        return assets.keySet().stream()
                .filter(name -> name.startsWith(folder + "/"))
                .map(name -> name.substring(folder.length() + 1))
                .toArray(String[]::new);
    }
}
