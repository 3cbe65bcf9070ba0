{"blitz_tape":1}
{"send":{"call":1,"path":"/blitz.v1.WorkspaceService/GetModel","request":{"workspace":"/project"}},"ms":13}
{"head":{"call":1,"status":200,"headers":{"content-type":"application/proto"}},"ms":16}
{"data":{"call":1,"bytes":"%0A%06peer-1%12%04peer"},"ms":16}
{"end":{"call":1},"ms":16}
{"send":{"call":2,"path":"/blitz.v1.SessionService/RunTurn","request":{"sessionId":"s","turn":{"text":"hello"},"workspace":"/project"}},"ms":17}
{"head":{"call":2,"status":200,"headers":{"content-type":"application/connect+proto"}},"ms":18}
{"data":{"call":2,"bytes":"%00%00%00%00%0B%0A%09%0A%05blitz%12%00"},"ms":18}
{"data":{"call":2,"bytes":"%00%00%00%00!%0A%1F%0A%05blitz%1A%16%0A%12A greeting is due. %01"},"ms":19}
{"data":{"call":2,"bytes":"%00%00%00%00%1E%0A%1C%0A%05blitz%22%13%0A%06call_1%12%09read_file"},"ms":19}
{"data":{"call":2,"bytes":"%00%00%00%004%0A2%0A%05blitz*)%0A%06call_1%12%09read_file%1A%14%0A%12%0A%05lines%12%09%11%00%00%00%00%00%00%F0?"},"ms":19}
{"data":{"call":2,"bytes":"%00%00%00%00%16%0A%14%0A%05blitz%1A%0B%0A%07Hello, %10%01"},"ms":19}
{"data":{"call":2,"bytes":"%00%00%00%00%15%0A%13%0A%05blitz%1A%0A%0A%06world.%10%01"},"ms":19}
{"data":{"call":2,"bytes":"%00%00%00%00%1C%0A%1A%0A%05blitz%1A%11%0A%0DHello, world.%18%01"},"ms":19}
{"data":{"call":2,"bytes":"%00%00%00%00%1A%0A%18%0A%05blitzB%0F%0A%0DHello, world."},"ms":19}
{"data":{"call":2,"bytes":"%02%00%00%00%02{}"},"ms":19}
{"end":{"call":2},"ms":19}
{"done":{},"ms":19}
