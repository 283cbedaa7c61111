# Builds what needs a toolchain that .ci/run lacks: the AARs, the XCFrameworks and the wheels.
name: Packages

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  android:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
      - uses: gradle/actions/setup-gradle@v5
        with:
          gradle-version: 9.3.1
      - name: Build the AARs
        run: gradle --project-dir bindings/android assembleRelease
      - name: Build the example, with R8
        run: gradle --project-dir examples/android assembleRelease
      - uses: actions/upload-artifact@v5
        with:
          name: android
          path: bindings/android/*/build/outputs/aar/*-release.aar
          if-no-files-found: error

  apple:
    runs-on: macos-15
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build the XCFrameworks
        run: tools/xcframework.sh
      - name: Test the Swift package on macOS
        run: swift test --package-path bindings/swift
      - name: Build the Swift package for iOS
        working-directory: bindings/swift
        run: xcodebuild build -scheme Wick-Package -destination generic/platform=iOS
      - uses: actions/upload-artifact@v5
        with:
          name: swift-package
          path: bindings/swift
          if-no-files-found: error

  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # It runs `pip wheel .` on an old system, so that the wheel also installs on newer ones.
      - uses: pypa/cibuildwheel@v3.3.0
        env:
          CIBW_BUILD: cp311-* cp312-* cp313-*
          CIBW_SKIP: "*-musllinux_*"
          CIBW_BUILD_FRONTEND: pip
          CIBW_TEST_COMMAND: >-
            python -c "import numpy, wick;
            wick.load('{project}/test/fixtures/mlp_portable.pte')(numpy.zeros((2, 8), 'float32'))"
          MACOSX_DEPLOYMENT_TARGET: "12.0"
      - uses: actions/upload-artifact@v5
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse/*.whl
          if-no-files-found: error
