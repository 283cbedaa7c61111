package com.example.digits

import android.app.Activity
import android.os.Bundle
import android.view.Gravity
import android.widget.CheckBox
import android.widget.GridLayout
import android.widget.LinearLayout
import android.widget.TextView

/** A grid to draw a digit in. This model is tiny, so it runs on the main thread. A larger one must not. */
internal class MainActivity : Activity() {
    private lateinit var reader: DigitReader

    override fun onCreate(savedInstanceState: Bundle?) {
        super.onCreate(savedInstanceState)
        reader = DigitReader(assets)

        val pixels = FloatArray(SIDE * SIDE)
        val answer = TextView(this).apply { text = "Tick the boxes to draw a digit." }
        val grid = GridLayout(this).apply { columnCount = SIDE }
        for (index in pixels.indices) {
            val box = CheckBox(this)
            box.setOnCheckedChangeListener { _, isInk ->
                pixels[index] = if (isInk) 1f else 0f
                answer.text = "This is a ${reader.read(pixels)}."
            }
            grid.addView(box)
        }

        val column = LinearLayout(this)
        column.orientation = LinearLayout.VERTICAL
        column.setGravity(Gravity.CENTER)
        val wrap = LinearLayout.LayoutParams.WRAP_CONTENT
        for (view in listOf(grid, answer)) column.addView(view, wrap, wrap)
        setContentView(column)
    }

    override fun onDestroy() {
        reader.close()
        super.onDestroy()
    }
}
