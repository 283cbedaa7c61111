package com.example.digits

import android.content.res.AssetManager
import wick.Model
import wick.Tensor

internal const val SIDE = 8

internal class DigitReader(assets: AssetManager) : AutoCloseable {
    private val session = Model.fromAsset(assets, "digits.pte").use { it.session(threads = 1) }

    /** [pixels] are the rows of an 8 x 8 image, from 0 (paper) to 1 (ink). */
    fun read(pixels: FloatArray): Int {
        val scores = session.forward(Tensor.of(pixels, 1, 1, SIDE, SIDE)).tensor().toFloatArray()
        return scores.indices.maxBy { scores[it] }
    }

    override fun close() = session.close()
}
