package wick;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import java.io.File;
import java.util.List;
import org.junit.Test;
import wick.text.Conversation;
import wick.text.Sampling;
import wick.text.Tokenizer;

public class JavaTest {
    @Test
    public void streamsAReply() {
        try (Model model = Model.load(new File("test/fixtures/text/chat.pte"));
                Tokenizer tokenizer = Tokenizer.load(new File("test/fixtures/text/chat"));
                Conversation chat = new Conversation(model, tokenizer)) {
            StringBuilder pieces = new StringBuilder();
            chat.reply("What is a wick?", new Sampling(0f, 80), pieces::append);
            assertEquals("A wick is the cord of a candle.", pieces.toString());
        }
    }

    @Test
    public void runsAModel() {
        Case expected = FixturesKt.cases("scalar_inputs_portable").get(0);
        float[] numbers = ((Tensor) expected.getInputs().get(0)).toFloatArray();
        try (Model model = Model.load(new File("test/fixtures/scalar_inputs_portable.pte"));
                Session session = model.session()) {
            Tensor input = Tensor.of(numbers, 4);
            Outputs outputs = session.forward(input, new IntValue(3), new DoubleValue(0.5), new BoolValue(true));
            expected.check(outputs);
            assertEquals(List.of(4), outputs.tensor().getShape());
            assertEquals(Status.NOT_FOUND, assertThrows(WickException.class, () -> session.run("x")).getStatus());
        }
    }
}
