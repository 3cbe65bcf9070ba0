{"blitz_tape":1}
{"send":{"call":1,"path":"/blitz.v1.WorkspaceService/GetModel","request":{"workspace":"/project"}},"ms":0}
{"head":{"call":1,"status":200,"headers":{"content-type":"application/proto"}},"ms":0}
{"data":{"call":1,"bytes":"%0A%06peer-1%12%04peer"},"ms":0}
{"end":{"call":1},"ms":0}
{"send":{"call":2,"path":"/blitz.v1.SessionService/RunTurn","request":{"sessionId":"s","turn":{"text":"forbidden"},"workspace":"/project"}},"ms":0}
{"head":{"call":2,"status":200,"headers":{"content-type":"application/connect+proto"}},"ms":6}
{"data":{"call":2,"bytes":"%00%00%00%00V%0AT%0A%05blitzBK*I%0A%0EPROMPT_BLOCKED%12%12%0A%06reason%12%08not here%1A#a hook blocked the prompt: not here"},"ms":6}
{"data":{"call":2,"bytes":"%02%00%00%00%02{}"},"ms":6}
{"end":{"call":2},"ms":6}
{"done":{},"ms":6}
