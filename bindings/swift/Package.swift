// swift-tools-version: 6.0

import PackageDescription

#if os(macOS)
  // tools/xcframework.sh makes these.
  let libraries: [Target] = [
    .binaryTarget(name: "CWick", path: "Frameworks/CWick.xcframework"),
    .binaryTarget(name: "CWickText", path: "Frameworks/CWickText.xcframework"),
  ]
  let wickLinks: [LinkerSetting] = [.linkedLibrary("c++")]
  let textLinks: [LinkerSetting] = []
#else
  // The shared libraries that `make install` gives. Both are in the folder that pkg-config names.
  let libraries: [Target] = [
    .systemLibrary(name: "CWick", pkgConfig: "wick"),
    .systemLibrary(name: "CWickText", pkgConfig: "wick"),
  ]
  let wickLinks: [LinkerSetting] = [.linkedLibrary("wick")]
  let textLinks: [LinkerSetting] = [.linkedLibrary("wick_text")]
#endif

let package = Package(
  name: "Wick",
  platforms: [.iOS(.v15), .macOS(.v12)],
  products: [
    .library(name: "Wick", targets: ["Wick"]),
    .library(name: "WickText", targets: ["WickText"]),
  ],
  targets: libraries + [
    .target(name: "Wick", dependencies: ["CWick"], linkerSettings: wickLinks),
    .target(name: "WickText", dependencies: ["Wick", "CWickText"], linkerSettings: textLinks),
    .testTarget(name: "WickTests", dependencies: ["Wick", "WickText"]),
  ]
)
